# Needs Python 3.11 or later and a C compiler. Everything is installed into .venv.

PYTHON ?= python3
BIN = .venv/bin
KERNELS = $(wildcard */kernels/*.pxi */*/*.pyx */*/*.h)

demo: .venv/plot
	$(BIN)/nnlite demo

test: .venv/test
	$(BIN)/pytest

lint: .venv/test .venv/lint
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/lint

docs: .venv/docs
	PATH="$(CURDIR)/$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build

bench: .venv/bench
	$(BIN)/python bench/table.py

clean:
	rm -rf .venv build site */*/*.so

# An extra of pyproject.toml, installed with the package itself; changed kernels are rebuilt.
.venv/plot .venv/test .venv/lint .venv/docs .venv/bench: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@

# What lint, test and docs need, with one build of the kernels.
install-checks: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch .venv/test .venv/lint .venv/docs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.PHONY: demo test lint docs bench clean install-checks
