PYTHON ?= python3
BIN := .venv/bin
# `make install INSTALLER=uv` is several times faster, but does not read pip's configuration.
INSTALLER := pip
INSTALL_pip := $(BIN)/pip install --quiet
INSTALL_uv := $(INSTALL_pip) uv && $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python
BENCHMARL := --no-deps benchmarl==1.5.2
GRF := gfootball==2.10.2
WHEELS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/benchmarl_explore/wheels
GRF_PACKAGES := cmake g++ libgl1-mesa-dev libegl1-mesa-dev libsdl2-dev libsdl2-image-dev \
	libsdl2-ttf-dev libsdl2-gfx-dev libboost-python-dev libboost-thread-dev libboost-system-dev \
	libboost-filesystem-dev
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: install demo test test-gnn lint gpu-check notebooks install-grf

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL_$(INSTALLER)) --editable '.[dev]'
	$(INSTALL_$(INSTALLER)) $(BENCHMARL)
	touch $@

demo: install
	$(BIN)/benchmarl run algorithm=tmae task=grid/push_box

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# Graph networks need an older torch, so they get an environment of their own.
test-gnn:
	$(PYTHON) -m venv build/gnn
	build/gnn/bin/pip install --quiet --no-compile --editable '.[gnn,pettingzoo]' pytest
	build/gnn/bin/pip install --quiet $(BENCHMARL)
	build/gnn/bin/pytest -k 'gnn or graph_network' tests/test_adapter.py tests/test_devices.py tests/test_encoders.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Sized to take under eight minutes.
gpu-check:
	@nvidia-smi --list-gpus 2>/dev/null || { echo "gpu-check needs an NVIDIA GPU, and found none."; exit 1; }
	$(MAKE) install
	@$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "This torch cannot use the GPU.")'
	timeout 210 $(BIN)/pytest -m cuda --numprocesses 4 tests/test_devices.py tests/test_fast_updates.py; \
	tests=$$?; \
	timeout 250 $(BIN)/python benchmarks/speed.py --device cuda --repeats 1 --batches 2 && exit $$tests

notebooks: install
	PYTHONWARNINGS=ignore $(BIN)/jupyter execute --inplace notebooks/*.ipynb

# Debian or Ubuntu. The engine takes some minutes to compile, so its wheel is kept.
install-grf: install
	$(SUDO) apt-get update
	$(SUDO) apt-get install --yes --no-install-recommends $(GRF_PACKAGES)
	ls $(WHEELS)/gfootball-*.whl || { \
		$(PYTHON) -m venv build/grf && . build/grf/bin/activate && \
		pip install 'setuptools<66' wheel psutil && \
		pip wheel --no-deps --no-build-isolation --wheel-dir $(WHEELS) $(GRF); }
	$(BIN)/pip install $(WHEELS)/gfootball-*.whl six
