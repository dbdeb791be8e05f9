PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready
export PATH := $(abspath $(BIN)):$(PATH)
# Another backend would leave the notebooks without their figures.
unexport MPLBACKEND

PYTEST = -n auto --dist loadscope --nbval --nbval-current-env

.PHONY: reproduce data test lint lab app site notebooks kernels benchmark check-install test-lowest

reproduce: data  ## print what the papers state beside what equate computes
	$(BIN)/equate reproduce

data: $(READY)  ## try to download the published data, and go on without them; OFFLINE=1 skips it
	@$(BIN)/python scripts/try_download.py

test: $(READY)  ## every test, the notebooks under strict nbval included
	OMP_NUM_THREADS=1 $(BIN)/pytest $(PYTEST)

lint: $(READY)  ## ruff on all code, and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: data  ## open the course, even if one lesson is damaged
	-@$(BIN)/python scripts/sync_lessons.py
	$(BIN)/jupyter lab notebooks/00_start.ipynb

app: $(READY)  ## serve the explorers on 127.0.0.1
	$(BIN)/equate app

site: $(READY)  ## the course as static pages, in site/
	$(BIN)/python scripts/build_site.py

benchmark: $(READY)  ## time every feature, beside any peers that are installed
	$(BIN)/python -m benchmarks

check-install: $(READY)  ## install the wheel, then the last commit, in new environments and use them
	rm -rf dist
	$(BIN)/python -m build --wheel
	scripts/check_install.sh $(CURDIR)/dist/*.whl
	scripts/check_install.sh git+file://$(CURDIR)

test-lowest: $(READY)  ## the tests, on the lowest declared version of each dependency
	$(PYTHON) -m venv --clear build/lowest
	$(BIN)/python scripts/lowest_versions.py > build/lowest.txt
	build/lowest/bin/python -m pip install --quiet --constraint build/lowest.txt --editable ".[test]"
	PATH="$(CURDIR)/build/lowest/bin:$$PATH" OMP_NUM_THREADS=1 build/lowest/bin/pytest $(PYTEST)

notebooks: $(READY)  ## make each notebook agree with its script, and run it; LESSONS=03_linking for one
	$(BIN)/python scripts/sync_lessons.py --run $(LESSONS)

kernels: $(READY)  ## regenerate equate/core/_kernels.py from the symbolic definitions
	$(BIN)/python -m equate.symbolic.generate

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
