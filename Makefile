PYTHON ?= python3
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
READY := .venv/.installed

.PHONY: install demo quick test lint

install: $(READY)

demo: $(READY)
	$(BIN)/jurybox demo

quick: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n 2 -m 'not (browser or postgres or model or slow)'

test: $(READY)
	$(BIN)/python -m compileall -q src  # Tests start many processes, and some machines cache no bytecode.
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
