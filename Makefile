# Each target sets up the pinned environment that it needs. ARGS passes options on, as in
#   make study ARGS="--data my.csv --k 10"
NEW_ENOUGH = import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
BIN = .venv/bin

# Notebooks start in different folders, so a relative path would mean different files.
ifneq ($(filter-out stand-in,$(CPBCF_DATA)),)
override CPBCF_DATA := $(if $(filter /% ~%,$(firstword $(CPBCF_DATA))),,$(CURDIR)/)$(CPBCF_DATA)
export CPBCF_DATA
endif

.PHONY: study test lab lint refresh refresh-stand-in bench

study: .venv/ready
	$(BIN)/cpbcf run $(or $(ARGS),--k 5 10 15 20 25)

test: .venv/ready
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

lab: .venv/ready
	$(BIN)/cpbcf init work
	$(BIN)/jupyter lab work $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

refresh: .venv/ready
	$(BIN)/python scripts/refresh.py

refresh-stand-in: .venv/ready
	$(BIN)/python scripts/refresh.py stand-in

bench: .venv/ready .venv-peers/ready
	$(BIN)/python tests/benchmarks/against_peers.py .venv-peers/bin/python
	$(BIN)/python tests/benchmarks/every_call.py

.venv/ready: pyproject.toml constraints.txt
	$(or $(PYTHON),$(error Python 3.11 or later is needed; name it with PYTHON=...)) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[lab,dask,test,dev]'
	touch $@

.venv-peers/ready: tests/benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
