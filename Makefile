# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo gpu test pytest test-fast test-floors test-tfhub lint reference install

demo: install
	$(BIN)/textattack-certified demo

gpu: install
	$(BIN)/python -m benchmarks.gpu

test: lint pytest

pytest: install
	$(BIN)/pytest -n 2 --dist worksteal

test-fast: install
	$(BIN)/pytest -n 2 --dist loadfile tests/threats/test_threat.py tests/textcnn/test_proofs.py \
		tests/smoothing/test_thresholds.py tests/smoothing/test_smoothing.py tests/test_layout.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/python docs/reference.py

# TensorFlow is large and slows every import of TextAttack, so it gets an environment of its own.
test-tfhub:
	$(MAKE) install VENV=.venv-tfhub EXTRAS=dev,tfhub
	.venv-tfhub/bin/pytest tests/attacks/test_tfhub.py

# Every dependency at the lowest version that setup.cfg allows.
test-floors:
	mkdir -p .venv-floors
	sed -nE 's/^ +([a-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' setup.cfg > .venv-floors/floors.txt
	$(MAKE) pytest VENV=.venv-floors CONSTRAINTS=.venv-floors/floors.txt

install: $(VENV)/.installed

EXTRAS ?= dev
CONSTRAINTS ?= constraints.txt
$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --constraint $(CONSTRAINTS) \
		--editable ".[$(EXTRAS)]"
	touch $@
