PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
DEMO := policy_server/x2w_policy_server/demo
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-peers interop gpu-check lint demo-checkpoint proto setup

demo: setup
	$(BIN)/x2w-runtime --task fold --sim --video outputs/demo.mp4 --report outputs/demo.json

test: setup
	@command -v systemd-analyze >/dev/null || { \
		echo "Installing systemd, whose tools check the units."; \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq systemd; }
	@command -v chromium >/dev/null || { \
		echo "Installing Chromium, in which the console is tested."; \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium; }
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

# Against openpi-client and LeRobot, each installed into .peers/ on first use. LeRobot takes 6 GB, and Python 3.12 or
# later: on PATH, or named by X2W_PEER_PYTHON.
test-peers: setup
	$(BIN)/pytest -q tests/peers/test_openpi.py
	python=$$($(BIN)/python tests/peers/environments.py) && "$$python" -m pytest -q tests/peers/test_lerobot.py

# Datasets to and from LeRobot 0.7.1, as above, and LeRobot 0.3.3, which reads v2.1 and takes 7 GB more.
interop: setup
	$(BIN)/pytest -q tests/peers/test_datasets.py

# Installs nothing and needs no network. It runs from this folder with .venv, or else with PYTHON's own packages.
gpu-check: export PYTHONPATH := $(subst $() ,:,$(abspath $(dir $(wildcard */x2w_*))))$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu-check: GPU_PYTHON := $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu-check:
	@$(GPU_PYTHON) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch sees no CUDA device.")'
	failed=0; \
	$(GPU_PYTHON) benchmarks/inference.py --quick --json outputs/gpu-inference.json || failed=1; \
	$(GPU_PYTHON) -m pytest -q --noconftest tests/gpu/test_cuda.py tests/gpu/test_training.py || failed=1; \
	$(GPU_PYTHON) benchmarks/load.py --quick --json outputs/gpu-load.json || failed=1; \
	exit $$failed

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# It resumes where it was interrupted. Delete outputs/learning to start afresh.
demo-checkpoint: setup
	$(BIN)/python benchmarks/learning.py
	cp outputs/learning/joint/checkpoint.json outputs/learning/joint/model.safetensors $(DEMO)

proto: setup
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=proto --pyi_out=proto --grpc_python_out=proto \
		proto/x2w_proto/v1/policy.proto

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: set PYTHON.")'
	@$(PYTHON) -c 'import ctypes; ctypes.CDLL("libEGL.so.1")' 2>/dev/null || { \
		echo "Installing Mesa's EGL, with which the simulator draws."; \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq libegl1 libopengl0 libgl1-mesa-dri; }
	@$(PYTHON) -c 'import ctypes; ctypes.CDLL("libusb-1.0.so.0")' 2>/dev/null || { \
		echo "Installing libusb, which the RealSense library loads."; \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq libusb-1.0-0; }
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PIP) install --constraint constraints.txt --editable ".[dev]"
	touch $@
