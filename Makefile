PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Only what is used gets compiled, and only once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick programs lint docs protos constraints

run: .venv/server.installed
	$(BIN)/roadboard demo --port $(PORT)

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --maxschedchunk 1

test-quick: .venv/quick.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow" --ignore tests/models --ignore tests/system

programs: | $(BIN)/python
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/programs --override-channels --channel conda-forge \
		seaweedfs docker-compose nginx

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/quick.installed
	$(BIN)/python -m docs.generate

# This protoc writes code that runs on protobuf 4 to 7. It pins protobuf, so it lives apart.
PROTOS_OUT ?= sdk
protos: .venv/protoc/installed
	.venv/protoc/bin/python -m grpc_tools.protoc -Iprotos --python_out=$(PROTOS_OUT) --pyi_out=$(PROTOS_OUT) \
		protos/roadboard/v1/*.proto

# Pins the newest versions that work together.
constraints:
	$(PYTHON) -m venv --clear .venv/newest
	.venv/newest/bin/python -m pip install --quiet ".[server,models,dev]" torch==2.13.0
	.venv/newest/bin/python -m pip freeze --exclude roadboard | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"Roadboard needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/server.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) --editable ".[server]"
	touch $@

.venv/quick.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) --editable ".[server,dev]"
	touch $@ .venv/server.installed

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) --editable ".[server,models,dev]"
	touch $@ .venv/server.installed .venv/quick.installed

.venv/protoc/installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/protoc
	.venv/protoc/bin/python -m pip install --quiet grpcio-tools==1.62.3
	touch $@
