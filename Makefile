PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/pins.txt
# One more than the cores, since some tests mostly wait for Slurm.
PYTEST := $(BIN)/pytest --numprocesses $(shell expr $$(nproc) + 1) --dist loadgroup
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test quick lint test-vllm test-reference schema pins

demo: .venv/installed
	$(BIN)/snakemake --cores all --quiet rules progress host

test: lint
	$(PYTEST) -m "not vllm and not gpu and not reference and not soak"

quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto -m "not slow" tests/unit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules

# Real vLLM with no GPU, and the older Slurm plugin that is installed beside it.
# The first build takes about ten minutes, and is kept.
test-vllm:
	python="$$(.ci/build-cpu-vllm)/bin/python" && export VLLM_TARGET_DEVICE=cpu && \
	"$$python" -m pytest -m "vllm and not gpu and not reference" \
		tests/engines tests/real_vllm tests/zoo tests/workflow/test_long_answers.py && \
	"$$python" -m pytest tests/slurm -k two_gpus

# Against published figures and lm-eval, on public data, and other tests too long for CI.
test-reference: .venv/installed-dev
	$(BIN)/pytest -m "reference and not vllm"
	python="$$(.ci/build-cpu-vllm)/bin/python" && export VLLM_TARGET_DEVICE=cpu && \
	"$$python" -m pytest -m "reference and vllm" tests/engines tests/zoo

schema: .venv/installed
	$(BIN)/python -m evalmake.config.schema >config/schema.json

pins: .venv/installed-dev
	{ head -n 1 envs/pins.txt; $(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//'; } >.venv/pins
	mv .venv/pins envs/pins.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml envs/pins.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml envs/pins.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/installed
