PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
CORPUS ?= examples
STUBS_OUT ?= proto

.PHONY: demo install test test-cluster lint stubs check-stubs bench

demo: $(INSTALLED)
	@$(BIN)/python -m scripts.demo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# The kernels are compiled first, or each worker and each test server would compile them again.
test: $(INSTALLED)
	$(BIN)/python -c 'from logkiln_core.warm_up import warm_up; warm_up()'
	$(BIN)/pytest -q -n 2

# The store's own tests, which also run on a shared store.
STORE_TESTS := tests/upkeep tests/server/test_push.py tests/server/test_queries.py tests/live/test_append.py

# Installs PostgreSQL and SeaweedFS if they are missing, and starts them on loopback.
test-cluster: $(INSTALLED)
	$(BIN)/python -m scripts.services install
	$(BIN)/python -c 'from logkiln_core.warm_up import warm_up; warm_up()'
	$(BIN)/pytest -q -n 2 --dist loadfile tests/cluster
	$(BIN)/pytest -q -n 2 --dist loadfile --store shared $(STORE_TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

SERVICE_PROTOS := $(filter-out %/archive.proto,$(wildcard proto/logkiln_proto/v1/*.proto))
PROTOC := PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto

stubs: $(INSTALLED)
	$(PROTOC) --python_out=$(STUBS_OUT) --mypy_out=quiet:$(STUBS_OUT) proto/logkiln_proto/v1/*.proto
	$(PROTOC) --grpc_python_out=$(STUBS_OUT) --mypy_grpc_out=quiet:$(STUBS_OUT) $(SERVICE_PROTOS)

check-stubs: $(INSTALLED)
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(MAKE) --silent stubs STUBS_OUT="$$fresh" && \
	diff -ru -x '*.proto' -x __init__.py -x services.py -x __pycache__ proto/logkiln_proto/v1 "$$fresh/logkiln_proto/v1" || \
	{ echo 'The stubs do not match the .proto files: run `make stubs`.' >&2; exit 1; }

# make bench CORPUS=folder ONLY='size speed'
bench: $(INSTALLED)
	@$(BIN)/python -m benchmarks '$(CORPUS)' $(if $(ONLY),--only $(ONLY))
