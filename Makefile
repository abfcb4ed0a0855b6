# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test pytest test-fast test-tfhub lint reference install

demo: install
	$(BIN)/textattack-certified demo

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

install: $(VENV)/.installed

EXTRAS ?= dev
$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --constraint constraints.txt \
		--editable ".[$(EXTRAS)]"
	touch $@
