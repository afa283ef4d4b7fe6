site_name: snrfloor
site_description: Which model calls are worth paying for, and how sure that is.
site_dir: build/site
use_directory_urls: false  # so that the pages also open straight from disk, though their search needs a server
exclude_docs: tools/
hooks: [docs/tools/reference.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's fonts would be fetched from another site
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/cut-a-model-bill.md
      - tutorials/serve-and-watch.md
      - tutorials/plan-and-validate.md
      - tutorials/write-a-methods-paper.md
      - tutorials/compare-rag-readers.md
  - How-to guides:
      - how-to/planning.md
      - how-to/collect.md
      - how-to/choose.md
      - how-to/audit.md
      - how-to/logs-and-judges.md
      - how-to/reports.md
      - how-to/serving.md
      - how-to/evaluate.md
      - how-to/watching.md
      - how-to/large-files.md
      - how-to/stability.md
      - how-to/validating.md
      - how-to/reader-studies.md
      - how-to/recommenders.md
      - how-to/your-own.md
      - how-to/reproducing.md
  - Methods:
      - methods/choose.md
      - How collect saves calls: methods/collect.md
      - methods/audit.md
      - methods/logs-and-judges.md
      - methods/watch.md
      - methods/readers.md
      - methods/planning.md
      - methods/audit-calibration.md
      - methods/reader-calibration.md
      - speed.md
      - The two papers:
          - methods/ledger.md
          - methods/differences.md
          - methods/scorecard.md
          - methods/recommenders.md
          - methods/real-runs.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/python.md
      - reference/input.md
      - reference/cautions.md
      - reference/models.md
      - reference/worlds.md
      - reference/datasets.md
      - reference/formats.md
      - reference/architecture.md
      - changelog.md
