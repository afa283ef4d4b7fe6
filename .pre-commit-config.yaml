# The hook is the project's own make target, so it uses the same tools and versions as CI.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: make lint
        language: system
        types_or: [python, toml]
        pass_filenames: false
