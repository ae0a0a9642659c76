PYTHON ?= python3
VENV := .cache/venv
LINTERS := .cache/linters
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
ON_SHOP := --repo fixtures/shop --python $(VENV)/bin/python --func total tests/test_cart.py::test_total

# One static binary, and one set of compiled packages for every target.
export CGO_ENABLED = 0

.PHONY: build dist demo test lint differential

build:
	go build -o bin/fluxtrace ./cmd/fluxtrace

# Archives and wheels in dist/. Set VERSION=1.2.3, and PLATFORMS=linux/amd64 for fewer than all.
dist:
	go run ./cmd/dist $(if $(VERSION),-version $(VERSION)) $(if $(PLATFORMS),-platforms $(PLATFORMS))

demo: build $(VENV)/ready
	bin/fluxtrace trace $(ON_SHOP)
	@echo
	bin/fluxtrace ask $(ON_SHOP) --ask loop_iteration_count --loop 34
	@echo
	bin/fluxtrace ask $(ON_SHOP) --ask def_use_pairs --variables cost
	@echo
	bin/fluxtrace ask $(ON_SHOP) --ask invariant --at after --line 40 --predicate 'amount < 1600'

# FLUXTRACE_TEST_PYTHONS, a list like PATH, names other interpreters: see .ci/pythons.
test: $(if $(FLUXTRACE_TEST_PYTHONS),,$(VENV)/ready)
	go test -timeout 20m ./...

lint: $(LINTERS)/ready
	$(GOLANGCI_LINT) run
	$(LINTERS)/bin/ruff check
	git ls-files '*.py' ':!fixtures' ':!*/testdata/*' | xargs $(LINTERS)/bin/mypy

# Both modes against sys.settrace, at length and on every supported Python.
differential:
	pythons=$$(.ci/pythons 3.10 3.11 3.12 3.13 3.14) && FLUXTRACE_TEST_PYTHONS=$$pythons FLUXTRACE_TEST_LONG=1 \
		go test -count 1 -timeout 2h -v ./collector/exactness

$(VENV)/ready: .ci/requirements.txt
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet -r $<
	touch $@

$(LINTERS)/ready: .ci/linters.txt
	$(PYTHON) -m venv --clear $(LINTERS)
	$(LINTERS)/bin/python -m pip install --quiet -r $<
	touch $@
