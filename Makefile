PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo lint test soak fmus edit benchmark

demo: fmus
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
	$(MAKE) --jobs 2 lint fmus
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

soak: fmus
	$(BIN)/pytest -m soak

fmus: $(READY)
	$(BIN)/pycosim build

edit: $(READY)
	$(BIN)/pycosim edit

benchmark: fmus
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
