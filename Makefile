PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin

.PHONY: install demo test tools lint

install: .venv/installed

demo: .venv/demo
	$(BIN)/howsure demo

test: .venv/test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

tools: .venv/tools

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) or sys.exit("howsure is pinned for Python 3.11. Install it, or name it: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv .venv

# The package and its window, at the pinned versions.
.venv/demo: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -c requirements.txt -e ".[lab]"
	touch $@

# A whole lab PC, which adds decoding and clusters.
.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt -e .
	touch $@ .venv/demo

.venv/test: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt -e ".[test]"
	touch $@ .venv/installed .venv/demo

.venv/tools: .venv/test
	$(BIN)/python -m pip install --quiet -c requirements.txt -e ".[dev]"
	touch $@
