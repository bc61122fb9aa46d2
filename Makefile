PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/installed
	$(BIN)/stockade assess examples/manufacturer.yaml --out demo

test: .venv/installed-for-tests
	$(BIN)/pytest --numprocesses 2

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-for-tests
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# PyTorch is only for the Stable-Baselines3 tests. It is pinned here so that they run on a known build.
.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[test,lint]"
	touch $@
