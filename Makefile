PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint gpu-check h100-check

demo: $(VENV)/installed
	$(BIN)/bayes-zp run stories/test/novels.marked --listener counts,neural --out results

test: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(VENV)/installed
	$(BIN)/pytest -n 2 --dist loadfile -m slow

gpu-check: $(VENV)/installed
	$(BIN)/python benchmarks/gpu_check.py

# JAX's CUDA plugin stays out of the environment, where it would look for a card on every import.
h100-check: $(VENV)/installed
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(VENV)/cuda nvidia-cuda-nvcc==13.5.79.post1 nvidia-nvvm==13.5.79 \
		$(foreach part,plugin pjrt,jax-cuda13-$(part)==$$($(BIN)/python -c 'import jax; print(jax.__version__)'))
	PYTHONPATH=$(VENV)/cuda PATH="$(VENV)/cuda/nvidia/cu13/bin:$$PATH" $(BIN)/python benchmarks/h100.py

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml constraints.txt models/zh/pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[neural,dev]' --editable models/zh
	touch $@
