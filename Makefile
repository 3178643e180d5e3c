PYTHON ?= python3
WORKERS ?= logical
BIN := .venv/bin
# Else pip takes a newer source package over an older wheel, and needs a compiler and GDAL.
INSTALL := $(BIN)/pip install --only-binary :all:
# With its default shell, the make of macOS looks for programs on the PATH that it started with.
SHELL := bash
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin

.PHONY: bench-gpu demo test test-qgis qgis-plugin lint breaking baseline stubs docs tools

demo: .venv/.installed
	$(BIN)/skycaption demo $(FOLDER)

test: .venv/.dev-installed tools
	$(BIN)/python -m pytest --numprocesses=$(WORKERS) --maxprocesses=4 $(TESTS)

bench-gpu: .venv/.installed
	$(BIN)/python -m benchmarks.ingest.gpu

test-qgis: .venv/.dev-installed
	$(BIN)/python scripts/get_tools.py qgis
	$(BIN)/python -m pytest -m qgis tests/qgis

qgis-plugin:
	$(PYTHON) -m scripts.build_qgis_plugin

lint: .venv/.dev-installed breaking
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint
	buf format --diff --exit-code

breaking: tools
	buf breaking --against protos/baseline.binpb

baseline: breaking
	buf build --exclude-source-info --output protos/baseline.binpb

stubs: .venv/.dev-installed
	$(BIN)/python scripts/generate_stubs.py

docs: tools
	$(BIN)/python -m scripts.remake_example
	$(BIN)/python -m scripts.remake_tutorial
	$(BIN)/python -m scripts.remake_docs

tools: .venv/.dev-installed
	$(BIN)/python scripts/get_tools.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/.installed
