PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test bench lab

book: .venv/installed  ## Execute the chapters and render _build/html
	$(BIN)/symptomlab build

test: .venv/installed  ## Lint, check types, run the tests and every notebook
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

bench: .venv/installed  ## Time each feature beside its peer, and write book/benchmarks.md
	$(BIN)/python -m benchmarks $(ARGS)

lab: .venv/installed  ## Open the chapters in JupyterLab
	$(BIN)/jupyter lab notebooks

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
