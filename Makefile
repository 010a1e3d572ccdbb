PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint docs container-test benchmarks

install: $(INSTALLED)

$(INSTALLED): requirements.txt requirements-oracles.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -r requirements-oracles.txt -e .
	$(BIN)/python -m compileall -q src jobs
	touch $@

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: $(INSTALLED)
	@echo "== A quantum GAN on searoute's real ports"
	$(BIN)/qharbor run qugan --out $(DEMO)/qugan
	@echo "== SwAV with QAOA clustering, on synthetic crack images"
	$(BIN)/python -m qharbor.swav.synthetic $(DEMO)/synthetic-images
	$(BIN)/qharbor run swav --data $(DEMO)/synthetic-images --encoder small --out $(DEMO)/swav

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One thread for each worker, so that workers do not fight over the cores.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

docs: $(INSTALLED)
	$(BIN)/python docs/settings.py > docs/settings.md

# Needs Python 3.12, and downloads about 4 GB.
PYTHON312 ?= python3.12
container-test: $(INSTALLED)
	$(PYTHON312) -m venv .venv-image
	.venv-image/bin/pip install --quiet -r tests/container/image.txt
	.venv-image/bin/pip install --quiet -r jobs/requirements.txt
	QHARBOR_IMAGE_PYTHON=$(CURDIR)/.venv-image/bin/python $(BIN)/pytest tests/container tests/launch/test_every_job.py

benchmarks: $(INSTALLED)
	$(BIN)/python benchmarks/interfaces.py
