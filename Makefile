PYTHON ?= python3
BIN := .venv/bin
# It makes the first start of every command quicker.
PRECOMPILE ?= --compile-bytecode
# Or cpu, or a build such as cu126 for an older GPU.
TORCH_BACKEND ?= auto
INSTALL := $(BIN)/uv pip install $(PRECOMPILE) --python $(BIN)/python

.PHONY: demo test lint queries weights roles install

demo: install
	$(BIN)/firmgraph demo

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python -m codegen.named_queries --check
	$(BIN)/mypy

queries: .venv/dev-installed
	$(BIN)/python -m codegen.named_queries

weights: .venv/dev-installed
	$(BIN)/python -m codegen.starting_weights

roles: .venv/dev-installed
	$(BIN)/python -m codegen.role_classifier

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# uv picks the build of torch for this machine, which without a GPU spares gigabytes of CUDA
# libraries. Where PyTorch's index cannot be reached, the default index has torch too.
# A torch that is already in .venv, such as a ROCm build, is kept in place of the pinned one.
.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip show --quiet --python $(BIN)/python torch \
	|| UV_HTTP_RETRIES=1 $(INSTALL) --torch-backend $(TORCH_BACKEND) $$(grep '^torch==' requirements.txt) \
	|| echo "Installing torch from the default index instead."
	if $(BIN)/uv pip show --quiet --python $(BIN)/python torch; \
	then grep -v '^torch==' requirements.txt; else cat requirements.txt; fi \
	| $(INSTALL) --requirements - --editable .
	touch $@

.venv/dev-installed: requirements-dev.txt .venv/installed
	$(INSTALL) --requirements requirements-dev.txt
	touch $@
