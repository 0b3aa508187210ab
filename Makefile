PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin

.PHONY: install demo test tools lint

install: .venv/installed

demo: install
	$(BIN)/howsure demo

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

tools: .venv/tools

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

.venv/tools: .venv/installed
	$(BIN)/python -m pip install --quiet -c requirements.txt -e ".[dev]"
	touch $@

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info[:2] == (3, 11) or sys.exit("howsure is pinned for Python 3.11. Install it, or name it: make PYTHON=/path/to/python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt -e ".[test]"
	touch $@
