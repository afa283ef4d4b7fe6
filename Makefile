PYTHON ?= python3
BIN := .venv/bin
SOURCE := adapters analyses cli configs core report results serving sim studies

.PHONY: install demo test lint docs release-check lowest-check

install: .venv/installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "snrfloor needs Python 3.11 or newer: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable '.[dev]'
	touch $@ .venv/docs

# The demo needs no extra, and PyTorch is large.
.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable .
	touch $@

.venv/docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable '.[docs]'
	touch $@

demo: .venv/base
	$(BIN)/snrfloor demo

test: install
	$(BIN)/pytest -n 2 --dist worksteal

# mypy needs the installed shape of the package, so the folders are linked into one.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/view && mkdir -p build/view/snrfloor
	ln -s $(addprefix ../../../,$(wildcard api/*.py) $(SOURCE)) build/view/snrfloor/
	MYPYPATH=build/view $(BIN)/mypy --strict -p snrfloor

docs: .venv/docs
	$(BIN)/mkdocs build --strict

release-check:
	PYTHON=$(PYTHON) .ci/release-check

lowest-check:
	PYTHON=$(PYTHON) .ci/lowest-check
