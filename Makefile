PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
STUBS_OUT ?= proto

.PHONY: test lint stubs

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

PROTOC := PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto

stubs: $(INSTALLED)
	$(PROTOC) --python_out=$(STUBS_OUT) --mypy_out=quiet:$(STUBS_OUT) proto/logkiln_proto/v1/*.proto
	$(PROTOC) --grpc_python_out=$(STUBS_OUT) --mypy_grpc_out=quiet:$(STUBS_OUT) proto/logkiln_proto/v1/logkiln.proto
