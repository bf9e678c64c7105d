PYTHON ?= python3
BIN := .venv/bin
# For check-gpu: the major version of CUDA, the torch for it, and MASC's folder for the benchmark.
CUDA ?= 13
TORCH_FOR_13 := torch>=2.11
TORCH_FOR_12 := torch<2.11
MASC ?=
NATIVE := $(shell find native -type f)
# An editable install lists the modules, so it is made again when they are other ones.
MODULES := .venv/modules-$(firstword $(shell find src -name '*.py' | sort | cksum))
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(NATIVE) $(MODULES)

.PHONY: demo test lint sanitize docs check-install check-gpu

demo: .venv/core-installed
	$(BIN)/python examples/demo.py

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE) tests/native/*

sanitize: .venv/dev-installed
	.ci/sanitize

docs: .venv/dev-installed
	$(BIN)/mkdocs build --strict --quiet

check-install:
	PYTHON=$(PYTHON) .ci/check-install

# It has an environment of its own, since .venv's torch may be built without CUDA.
check-gpu:
	$(PYTHON) -m venv .venv/gpu
	.venv/gpu/bin/python -m pip install -q ".[cuda$(CUDA),transformers]" "$(TORCH_FOR_$(CUDA))" hypothesis pytest torch-hd
	.venv/gpu/bin/treevec roundtrip examples/treebank.mrg --device cuda
	.venv/gpu/bin/pytest -q -rs $(shell grep -rl --include="test_*.py" cuda tests) -k "cuda or gpu or card or device"
	.venv/gpu/bin/python benchmarks/gpu.py $(MASC)

$(BIN)/python:
	@echo "Making a virtual environment in .venv"
	$(PYTHON) -m venv .venv

$(MODULES): | $(BIN)/python
	rm -f .venv/modules-*
	touch $@

# The demo's install is the quickest: kernels for this processor alone, and bytecode only for the
# modules that a round trip and the command use, which running them writes.
.venv/core-installed: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Compiling the C++ core, and installing NumPy and SciPy: about a minute, the first time"
	$(BIN)/python -m pip install -q --no-compile -e . --config-settings=cmake.define.TREEVEC_THIS_CPU=ON
	@echo "Checking the install"
	PYTHONDONTWRITEBYTECODE= $(BIN)/treevec roundtrip examples/treebank.mrg > /dev/null
	$(BIN)/python -m compileall -q src
	touch $@

.venv/dev-installed: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Compiling the C++ core, and installing torch and the tools: a few minutes, the first time"
	$(BIN)/python -m pip install -q -e ".[dev]"
	$(BIN)/python -m compileall -q src .venv/lib/python*/site-packages/numpy .venv/lib/python*/site-packages/scipy
	touch $@ .venv/core-installed
