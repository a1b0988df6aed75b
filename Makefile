PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint gpu-check

# With the default draws, some of the neural fits fail their diagnostics.
demo: $(VENV)/installed
	$(BIN)/bayes-zp run stories/test/novels.marked --listener counts,neural --draws 2500 --out results

test: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadfile -m slow

gpu-check: $(VENV)/installed
	$(BIN)/python benchmarks/gpu_check.py

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml constraints.txt models/zh/pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[neural,dev]' --editable models/zh
	touch $@
