PYTHON ?= python3
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.15
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet -c constraints.txt
DEMO := run night-city -s stay -s hotspot -s random-walk -s max-throughput -s mpc -s lookahead --seeds 20

.PHONY: demo test lint types oldest newest

demo: .venv/demo-ready
	$(BIN)/dds $(DEMO)

# Each worker takes a run of neighbouring tests, which share their fixtures and compiled code.
test: lint types
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the package_dir mapping of setup.cfg, so it checks a tree of links laid out as installed.
types: .venv/test-ready
	tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && cd "$$tree" \
	&& cp -Rs "$(CURDIR)/dds" dds && cp -Rs "$(CURDIR)/strategies" "$(CURDIR)/scenarios" dds \
	&& "$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/setup.cfg" --cache-dir "$(CURDIR)/.mypy_cache" -p dds

# Each installs DDS as a user would and tries it out: with the lowest versions that setup.cfg allows, or with the latest.
oldest:
	$(OLDEST_PYTHON) -m venv --clear .venv-$@ && rm -rf build
	sed -n 's/^  *\([a-z0-9.-]*\)>=/\1==/p' setup.cfg > .venv-$@/floors.txt
	.venv-$@/bin/pip install --quiet -c .venv-$@/floors.txt .
	cd .venv-$@ && bin/python ../tests/installed/try_out.py $(DEMO)

newest:
	$(NEWEST_PYTHON) -m venv --clear .venv-$@ && rm -rf build
	.venv-$@/bin/pip install --quiet .
	cd .venv-$@ && bin/python ../tests/installed/try_out.py $(DEMO)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo-ready: setup.cfg | $(BIN)/pip
	$(PIP) -e .
	touch $@

.venv/test-ready: setup.cfg constraints.txt | $(BIN)/pip
	$(PIP) -e '.[rl,cluster,dev]'
	touch $@ .venv/demo-ready
