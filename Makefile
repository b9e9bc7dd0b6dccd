# Every target installs what it needs into .venv. Set SYSTEM_PYTHON to choose the interpreter.
SYSTEM_PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
PYTHON := $(VENV)/bin/python
BINARSITY := $(VENV)/bin/binarsity
READY := $(VENV)/.installed
EXTRAS := test,lint
# The demo and the download need no test tools. scikit-learn ships the demo's table.
ifeq ($(filter-out demo data,$(MAKECMDGOALS))$(wildcard $(READY)),)
READY := $(VENV)/.installed-demo
EXTRAS := sklearn
endif
DEMO := results/demo
MICROMAMBA ?= micromamba
SERVERS ?= .venv-databases
LOWEST ?= .venv-lowest
DIALECT_TESTS := tests/model/export/test_dialects.py tests/model/export/test_right_or_null.py

# The install compiles no dependency, so each must keep its bytecode when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

.DELETE_ON_ERROR:
.PHONY: help demo test test-lowest test-databases test-spark lint install-check bench clean

help:
	@echo "make demo        build, validate and export a scorecard, and select columns, on a real table"
	@echo "make test        run the tests"
	@echo "make test-lowest run the tests on the lowest versions that pyproject.toml allows"
	@echo "make test-databases  run the SQL in PostgreSQL and MySQL (needs micromamba); test-spark in Spark (needs Java)"
	@echo "make lint        run ruff, mypy and import-linter"
	@echo "make data        download the public data sets"
	@echo "make reproduce   rerun the experiments of both talks into results/"
	@echo "make bench       measure speed, memory and accuracy beside other tools (SUITES=... for some)"

$(READY): pyproject.toml
	@echo "Installing .[$(EXTRAS)] into $(VENV)"
	@$(SYSTEM_PYTHON) -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[$(EXTRAS)]"
	@$(PYTHON) -m compileall -q binarsity_cli
	@touch $@

.SILENT: demo
demo: | $(READY)
	$(PYTHON) demo/write_tables.py $(DEMO)
	$(BINARSITY) fit $(DEMO)/train.csv --target diagnosis --positive malignant --config configs/scorecard.toml --max-steps 8 --quiet -o $(DEMO)/model.json
	for file in card.csv model.xlsx model.html; do \
		$(BINARSITY) explain $(DEMO)/model.json --points 600 --quiet -o $(DEMO)/$$file || exit; \
	done
	$(BINARSITY) explain $(DEMO)/model.json --points 600 --reasons 2 --dialect sqlite --quiet -o $(DEMO)/model.sql
	$(BINARSITY) predict $(DEMO)/model.json $(DEMO)/test.csv --keep diagnosis --points 600 --reasons 2 --quiet -o $(DEMO)/predictions.csv
	$(BINARSITY) evaluate $(DEMO)/model.json $(DEMO)/test.csv --json > $(DEMO)/report.json
	$(BINARSITY) evaluate $(DEMO)/model.json $(DEMO)/test.csv --quiet -o $(DEMO)/report.html
	$(BINARSITY) select-columns $(DEMO)/train.csv -k 5 --exclude diagnosis --standardize --quiet -o $(DEMO)/columns
	$(PYTHON) demo/show.py $(DEMO)

test: | $(READY)
	$(PYTHON) -m pytest -q --numprocesses auto --maxprocesses 4

# uv takes each package that pyproject.toml names at its lower bound, and the rest at their newest.
$(LOWEST)/.installed: pyproject.toml
	$(SYSTEM_PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --editable ".[test]"
	touch $@

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m pytest -q --numprocesses auto --maxprocesses 4

$(SERVERS)/.installed:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(SERVERS)) --override-channels --channel conda-forge postgresql mysql-server
	touch $@

# The tests start each server in a temporary folder, on a socket there, and stop it afterwards.
test-databases: $(SERVERS)/.installed | $(READY)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check "psycopg[binary]" pymysql
	PATH="$(abspath $(SERVERS))/bin:$$PATH" DIALECTS=postgres,mysql $(PYTHON) -m pytest -q $(DIALECT_TESTS)

test-spark: | $(READY)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check "pyspark>=4"
	DIALECTS=spark $(PYTHON) -m pytest -q $(DIALECT_TESTS)

lint: | $(READY)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

install-check: | $(READY)
	bash .ci/install-check $(PYTHON)

# adelie needs numpy 1 and tick needs numpy 2, so the peers have two environments.
.venv-peers/.installed .venv-tick/.installed: .venv-%/.installed: benchmarks/requirements-%.txt
	$(SYSTEM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# Like an ordinary install, and the peers', ours must be compiled, or every start-up would compile it again.
bench: .venv-peers/.installed .venv-tick/.installed | $(READY)
	-$(PYTHON) -m compileall -qq -j0 $(VENV)/lib binarsity_cli
	$(PYTHON) -m benchmarks --data $(or $(DATA_MIRROR),data) $(SUITES)

clean:
	rm -rf build results

-include experiments/reproduce.mk
