name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The datasets cannot be redistributed, so the tests that need them are skipped here.
  make:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        target: [lint, docs, test, release-check, lowest-check]
    env:
      PIP_FLAGS: --constraint constraints.txt
      SNRFLOOR_BROWSER: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install the small CPU build of PyTorch
        if: matrix.target == 'lint' || matrix.target == 'test'
        run: |
          make .venv/bin/python
          .venv/bin/python -m pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
      - name: Install LiteLLM in an environment of its own
        if: matrix.target == 'test'
        run: |
          .ci/litellm-env "$RUNNER_TEMP/litellm"
          echo "SNRFLOOR_LITELLM=$RUNNER_TEMP/litellm" >> "$GITHUB_ENV"
      - run: make ${{ matrix.target }}
