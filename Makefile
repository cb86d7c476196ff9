PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
FUZZ_SECONDS ?= 600
BIN := $(VENV)/bin
# Most of torch is never imported, so a module is compiled at its first use, and not by pip.
PIP := $(BIN)/pip install --quiet --no-compile --constraint $(CONSTRAINTS)
export PYTHONDONTWRITEBYTECODE =

.PHONY: run test test-large test-newest fuzz bench lint format

run: $(VENV)/.product
	$(BIN)/fromnode $(ARGS)

test: $(VENV)/.dev $(VENV)/.chromium $(VENV)/.services node_modules/.installed
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-large: $(VENV)/.dev $(VENV)/.chromium $(VENV)/.services node_modules/.installed
	$(BIN)/pytest -m large -s $(ARGS)

test-newest:
	$(MAKE) test VENV=.venv-newest CONSTRAINTS=constraints-newest.txt

fuzz: $(VENV)/.dev node_modules/.installed
	$(BIN)/python -m tests.fuzz.readers $(FUZZ_SECONDS)
	ulimit -d 1048576 && node tests/fuzz/zip.js $(FUZZ_SECONDS)
	FROMNODE_API_EXAMPLES=500 FROMNODE_KILLS=20 FROMNODE_EXCERPT_ROUNDS=30000 $(BIN)/pytest tests/fuzz tests/server/test_recovery.py

bench: $(VENV)/.dev $(VENV)/.chromium
	$(MAKE) .venv-newest/.dev VENV=.venv-newest CONSTRAINTS=constraints-newest.txt
	$(BIN)/python -m benchmarks.against_peers $(ARGS)

lint: $(VENV)/.dev node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	printf '%s\n' darwin win32 | xargs -P 2 -I @ $(BIN)/mypy --platform @ --cache-dir .mypy_cache/@ server graphs
	$(BIN)/lint-imports
	npx biome ci --error-on-warnings
	$(BIN)/python -m scripts.page_schema | npx json2ts --unreachableDefinitions --no-additionalProperties > frontend/schema.d.ts
	npx tsc

format: $(VENV)/.dev node_modules/.installed
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet
	npx biome check --write

$(VENV)/.product: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	sh scripts/install_torch.sh $(BIN)/python $(CONSTRAINTS)
	$(PIP) --editable '.[executorch]'
	touch $@

$(VENV)/.dev: $(VENV)/.product
	$(PIP) --editable '.[dev,redis,s3]'
	touch $@

$(VENV)/.chromium: $(VENV)/.dev
	sh scripts/install_chromium.sh $(BIN)/python
	touch $@

$(VENV)/.services: $(VENV)/.dev
	sh scripts/install_services.sh $(VENV)/services
	touch $@

node_modules/.installed: package-lock.json
	npm ci --silent
	touch $@
