PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet -c constraints.txt

.PHONY: demo test lint types

demo: .venv/demo-ready
	$(BIN)/dds run night-city -s stay -s hotspot -s random-walk -s max-throughput -s mpc -s lookahead --seeds 20

test: lint types
	$(BIN)/pytest -n auto

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the package_dir mapping of setup.cfg, so it checks a tree of links laid out as installed.
types: .venv/test-ready
	tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && cd "$$tree" \
	&& cp -Rs "$(CURDIR)/dds" dds && cp -Rs "$(CURDIR)/strategies" "$(CURDIR)/scenarios" dds \
	&& "$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/setup.cfg" --cache-dir "$(CURDIR)/.mypy_cache" -p dds

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo-ready: setup.cfg | $(BIN)/pip
	$(PIP) -e .
	touch $@

.venv/test-ready: setup.cfg constraints.txt | $(BIN)/pip
	$(PIP) -e '.[rl,cluster,dev]'
	touch $@ .venv/demo-ready
