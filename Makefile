# Any Python that can install uv will do. uv goes into .tools if it is missing, and brings the rest, Python 3.14 too.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(abspath $(UV)) run --locked
API_TYPES := $(RUN) python -m decodelab_server.openapi | $(RUN) npx openapi-typescript

.PHONY: run test lint kernels format api-types benchmark test-programs

run: | $(UV)
	$(RUN) --no-dev decodelab serve $(ARGS)

# The kernels compile on one core while the other lints.
test: test-programs | $(UV)
	$(UV) sync --locked
	$(MAKE) --jobs=2 kernels lint
	cd frontend && $(RUN) npm test
	$(RUN) pytest --numprocesses=2 --dist=loadgroup --no-loadscope-reorder $(ARGS)

lint: | $(UV)
	$(RUN) ruff format --check
	$(RUN) ruff check
	$(RUN) mypy
	$(RUN) lint-imports --no-cache
	cd frontend && $(RUN) npm run lint
	cd frontend && $(API_TYPES) | cmp - src/api/schema.gen.ts || (echo 'Run "make api-types".'; false)

kernels: | $(UV)
	.venv/bin/python -c 'from decodelab.warm_up import warm_up; warm_up()'

format: | $(UV)
	$(RUN) ruff check --fix-only
	$(RUN) ruff format
	cd frontend && $(RUN) npx biome check --write

api-types: | $(UV)
	cd frontend && $(API_TYPES) --output src/api/schema.gen.ts

# Where these variables are set, they slow NumPy down.
benchmark: test-programs | $(UV)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(RUN) python -m benchmarks $(ARGS)

test-programs:
	sh tests/install-programs.sh

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
