PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Two at a time, each with whole files, as a file's tests share their fixtures. tests/conftest.py orders the files.
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder
# The tests start hundreds of processes, and each would compile torch and Ray anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install models demo test test-fast test-faults test-cluster test-packages test-rasa test-gpu wheels gpu-bundle lint bench results docs

install: $(VENV)/.dev

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	touch $@

# One of the extras in pyproject.toml: dev, cluster or bench.
$(VENV)/.dev $(VENV)/.cluster $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(PIP) --editable '.[$*]'
	touch $@

# The tests fetch these when they need them. This is for running them without a network.
models: $(VENV)/.base
	$(BIN)/python -c 'from trainers.pretrained.model_files import find_model as f; f("google/bert_uncased_L-2_H-128_A-2"); f("sentence-transformers/all-MiniLM-L6-v2")'

demo: $(VENV)/.base
	$(BIN)/study search --dataset demo --trials 20 --time 1m

test: $(VENV)/.dev
	$(PYTEST)

test-fast: $(VENV)/.dev
	$(PYTEST) -m 'not slow and not faults and not cluster and not rasa and not packages'

test-faults: $(VENV)/.dev
	$(BIN)/pytest -q -m 'faults and not cluster'

# QUICK=1 leaves out Slurm, and the tests in which machines vanish.
test-cluster: $(VENV)/.dev $(VENV)/.cluster
	$(BIN)/pytest -q -m 'cluster$(if $(QUICK), and not faults)'

test-packages: $(VENV)/.dev
	$(BIN)/pytest -q -m packages tests/packages

# open-intent-study, and open-intent-study-serve for serving alone.
wheels:
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist . ./serving

# Rasa 3.6 needs Python 3.10 or older, so it gets an environment of its own. RASA names one that you have.
RASA_PYTHON ?= python3.10
RASA ?= build/rasa/bin/rasa
build/rasa/bin/rasa:
	$(RASA_PYTHON) -m venv build/rasa
	build/rasa/bin/python -m pip install --quiet 'rasa==3.6.21'

test-rasa: $(VENV)/.dev $(RASA)
	RASA=$(abspath $(RASA)) $(BIN)/pytest -q -m rasa tests/serving/test_rasa.py

# In an unpacked bundle, ./python stands for the environment. DEVICE=cpu tries the tests without a GPU.
BUNDLED := $(wildcard ./python)
test-gpu: $(if $(BUNDLED),,$(VENV)/.dev)
	$(or $(BUNDLED),$(BIN)/python) -m pytest -q --confcutdir tests/gpu tests/gpu/test_*.py

# For a GPU machine with no network. GPU_PYTHON is its version of Python.
GPU_PYTHON ?= 3.12
ENCODERS ?= minilm bert
gpu-bundle: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed.bundle --python $(GPU_PYTHON) $(ENCODERS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(PARTS)

# Writes the tables of README.md, docs/results.md and docs/all-tables.md from the study in docs/results.
results: $(VENV)/.base
	$(BIN)/python -m benchmarks.pages.blocks

# Writes docs/options.md and docs/all-settings.md from the declarations of the options and the settings.
docs: $(VENV)/.base
	$(BIN)/python -m benchmarks.reference
