PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint .ci/constraints.txt --editable
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4
# pip compiles no editable package, and where Python may write no bytecode each start would do it.
COMPILE := $(BIN)/python -m compileall -q opsconsole orchestration orders workflows

.PHONY: run test test-all lint check docs reference lint-docker chaos bench scale idle scaling plans checking connectors expressions lock

run: .venv/.run
	$(BIN)/python manage.py up --demo $(if $(PORT),--port $(PORT))

test: .venv/.dev
	$(PYTEST) --dist worksteal -m 'not slow'

# Tests are handed out one by one, so that no process is left alone with several long ones.
test-all: .venv/.dev
	$(PYTEST) --dist loadgroup $(OPTIONS)

lint: export OPSCONSOLE_STATELESS = 1
lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .
	$(BIN)/python manage.py makemigrations --check --dry-run

check: lint docs test

docs: .venv/.dev
	$(BIN)/mkdocs build --config-file .mkdocs.yml

reference: .venv/.dev
	$(BIN)/python docs/tools/reference.py

# Needs dockerfile-utils (from npm) and docker-compose, but no Docker engine.
lint-docker:
	dockerfile-utils lint docs/docker/Dockerfile
	POSTGRES_PASSWORD=unused docker-compose --file docs/docker/compose.yaml config --quiet

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(OPTIONS)

bench: .venv/.bench
	$(BIN)/python -m tests.benchmarks.versus_dbos $(PARTS)

scale: .venv/.dev
	$(BIN)/python -m tests.benchmarks.scale $(PARTS)

idle: .venv/.dev
	$(BIN)/python -m tests.benchmarks.idle_negotiations

scaling: .venv/.dev
	$(BIN)/python -m tests.benchmarks.for_each

plans: .venv/.dev
	$(BIN)/python -m tests.benchmarks.parallel_plan

checking: .venv/.dev
	$(COMPILE)
	$(BIN)/python -m tests.benchmarks.checking $(FILES)

connectors: .venv/.dev
	$(COMPILE)
	$(BIN)/python -m tests.benchmarks.connectors $(FILES)

expressions: .venv/.dev
	$(BIN)/python -m tests.benchmarks.expressions

lock: .venv/.dev
	$(BIN)/python -m pip freeze --exclude-editable > .ci/constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Needs Python 3.11 or later: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml .ci/constraints.txt | $(BIN)/python
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/.dev: pyproject.toml .ci/constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	$(COMPILE)
	touch $@ .venv/.run

.venv/.bench: .venv/.dev
	$(INSTALL) '.[bench]'
	touch $@
