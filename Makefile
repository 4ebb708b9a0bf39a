PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint docs pictures bench bench-builds bench-loops index matrix browser

demo: $(VENV)/.tool
	@# A dry run exits 1 when it has changes to make, which is the point of the demo.
	$(BIN)/migrate-thc sample_repos/box_ops || test $$? -eq 1

test: lint browser $(VENV)/linters $(VENV)/newer-g++ $(VENV)/old-torch/.ready
	$(BIN)/pytest -n 2 --dist loadgroup

quick: lint
	$(BIN)/pytest -n 2 -m "not build"

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: $(VENV)/.tool
	$(BIN)/python -m migrator.reports.reference > docs/rules.md

bench: $(VENV)/.test
	$(if $(FOLDER),,$(error Name a folder of checkouts: make bench FOLDER=path))
	$(BIN)/python benchmarks/speed.py "$(FOLDER)" $(TREES)

bench-builds: $(VENV)/.test
	$(BIN)/python benchmarks/builds.py

bench-loops: $(VENV)/.test
	$(if $(TORCH),,$(error Name the folder torch of PyTorch 1.0.1: make bench-loops TORCH=path))
	$(BIN)/python -m benchmarks.loops "$(TORCH)"

index: $(VENV)/.test
	$(BIN)/python -m scripts.index

matrix: $(VENV)/.test
	$(BIN)/python -m scripts.header_matrix

pictures: $(VENV)/.test
	$(BIN)/python -m scripts.pictures

# Only CI installs a system package. Elsewhere the browser tests skip without Chromium.
browser:
	-if [ "$$CI" = true ] && ! command -v chromium >/dev/null; then \
		apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium; fi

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

# Its headers bring less than those of g++ 12, so it shows a missing include.
$(VENV)/newer-g++: | $(BIN)/python
	-if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes -p "$(abspath $@)" -c conda-forge gxx_linux-64=15; fi

# The judge of `--against`. The mark comes last, so that a download that broke off is tried again.
$(VENV)/old-torch/.ready: | $(BIN)/python
	-if command -v micromamba >/dev/null; then rm -rf "$(@D)" && \
		micromamba create --quiet --yes -p "$(abspath $(@D))" -c conda-forge python=3.6 pip && \
		"$(@D)/bin/python" -I -m pip install --quiet --no-cache-dir torch==1.1.0 numpy==1.19.5 && \
		touch $@; fi
