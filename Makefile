PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench lock

run: .venv/sandboxes
	$(BIN)/watchbill serve

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 8

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/uv pip install -q --python $(BIN)/python -c requirements-dev.txt -r pyproject.toml --extra bench
	$(BIN)/python -m bench $(ONLY)

# Run after changing the dependencies in pyproject.toml.
lock: $(BIN)/uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Watchbill needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check uv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python -r requirements.txt -e .
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/uv pip install --python $(BIN)/python -r requirements-dev.txt
	@touch $@

# Otherwise the first Python script waits for this. A failure does not stop the rest from running.
.venv/sandboxes: .venv/installed
	@echo "Building the Python sandbox, once. It takes about 15 seconds."
	-@$(BIN)/python -m playbooks.sandbox && touch $@
