VERSION := $(shell cat .python-version)
PYTHON ?= python$(or $(VERSION),$(error .python-version is missing. Restore it from git))
# What pip installs, and the files that say when it must do so again.
PACKAGE ?= --requirement package/requirements.txt
PIN ?= $(wildcard package/*)
BIN := $(CURDIR)/.venv/bin
IS_RECENT := "import sys; sys.exit(sys.version_info < tuple(map(int, '$(VERSION)'.split('.'))))"
# DVC runs each stage with the `python` on PATH.
export PATH := $(BIN):$(PATH)

.PHONY: repro install

repro: install
	@git rev-parse 2> /dev/null || git init --quiet
	"$(BIN)/dvc" repro

install: .venv/installed

# pip would keep an installed package whose version is the same, though its code may differ.
.venv/installed: $(PIN) constraints.txt
	@test -d .venv || $(PYTHON) -c $(IS_RECENT) || { echo "Error: $(PYTHON) is missing, or older" \
		"than Python $(VERSION). Install that, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	@test -d .venv || $(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }
	@"$(BIN)/python" -c $(IS_RECENT) && test -x "$(BIN)/pip" || { echo "Error: .venv lacks pip," \
		"or is older than Python $(VERSION). Delete it and run make again." >&2; exit 1; }
	@"$(BIN)/pip" uninstall --quiet --quiet --yes engagement
	"$(BIN)/pip" install --quiet $(PACKAGE)
	@touch $@
