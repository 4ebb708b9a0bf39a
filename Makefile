PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint docs pictures bench

demo: $(VENV)/.tool
	@# A dry run exits 1 when it has changes to make, which is the point of the demo.
	$(BIN)/migrate-thc sample_repos/box_ops || test $$? -eq 1

test: lint $(VENV)/linters
	$(BIN)/pytest -n 2 --dist loadgroup

quick: lint
	$(BIN)/pytest -n 2 -m "not build"

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.tool
	$(BIN)/python -m migrator.reports.reference > docs/rules.md

bench: $(VENV)/.test
	$(if $(FOLDER),,$(error Name a folder of checkouts: make bench FOLDER=path))
	$(BIN)/python benchmarks/speed.py "$(FOLDER)"

pictures: $(VENV)/.test
	$(BIN)/python -m scripts.pictures

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.tool: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[test]"
	touch $@ $(VENV)/.tool

# For the GitHub workflows. Without micromamba the tests look on PATH, and skip outside CI.
$(VENV)/linters: | $(BIN)/python
	-if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes -p "$(abspath $@)" -c conda-forge actionlint shellcheck; fi
