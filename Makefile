VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' 2>/dev/null && echo $$python && break; done)
INSTALL = $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run install test lint schemas benchmark

run: install
	$(VENV)/bin/mr2ct serve --demo $(SERVE)

install: $(VENV)/.base

test: $(VENV)/.dev
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile $(TESTS)

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

schemas: $(VENV)/.dev
	$(VENV)/bin/python -m tests.service.openapi
	$(VENV)/bin/python -m mr2ct.qa.schema > openapi/qa.schema.json

benchmark: $(VENV)/.dev
	$(VENV)/bin/python -m benchmarks

$(VENV)/bin/python:
	@test -n "$(PYTHON)" || { echo "mr2ct needs Python 3.11 or 3.12. Name one with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(VENV)/bin/python
	@echo "Installing mr2ct into $(VENV); the first time takes a minute or two."
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/python
	@echo "Installing mr2ct with its extras into $(VENV); the first time takes a few minutes."
	$(INSTALL) '.[dev,train,dose,postgres]'
	@touch $@ $(VENV)/.base

include dose.mk
