PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# Container images often set this, and every command would then compile torch and pandas from source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lint test soak fmus browser edit docs pictures benchmark

demo: $(READY)
	$(BIN)/pycosim train quickstart --out runs/demo/policy --overwrite
	$(BIN)/pycosim ride --road iso:C --duration 20 --out runs/demo/ride --overwrite \
		--controller passive --controller skyhook --controller lqr --controller runs/demo/policy

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The two test processes take a core each: more threads would only wait for one another.
test: $(READY)
	$(MAKE) --jobs 3 lint fmus browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

soak: fmus browser
	OMP_NUM_THREADS=1 $(BIN)/pytest -m soak --numprocesses 2 --dist worksteal

fmus: $(READY)
	$(BIN)/pycosim build

edit: $(READY)
	$(BIN)/pycosim edit

docs: $(READY)
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site

pictures: fmus
	$(BIN)/python docs/pictures.py

benchmark: fmus
	$(BIN)/python -m benchmarks

# The reports' tests need a browser. They are skipped where there is none, and it cannot be installed.
browser:
	-@command -v chromium || command -v chromium-headless-shell || [ "$$(id -u)" != 0 ] || ! command -v apt-get || \
		(apt-get update -qq && apt-get install -qq --no-install-recommends chromium-headless-shell) > /dev/null

# uv installs ten times as fast as pip. pip fetches torch, since its own settings may name a build without CUDA.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps --constraint constraints.txt uv torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	touch $@
