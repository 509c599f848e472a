PYTHON ?= python3
# What pip installs, and the files that say when it must do so again.
PACKAGE ?= --requirement package/requirements.txt
PIN ?= $(wildcard package/*)
BIN := $(CURDIR)/.venv/bin
# DVC runs each stage with the `python` on PATH.
export PATH := $(BIN):$(PATH)

.PHONY: repro install

repro: install
	@git rev-parse 2> /dev/null || git init --quiet
	"$(BIN)/dvc" repro

install: .venv/installed

# pip would keep an installed package whose version is the same, though its code may differ.
.venv/installed: $(PIN) constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	@"$(BIN)/pip" uninstall --quiet --quiet --yes engagement
	"$(BIN)/pip" install --quiet $(PACKAGE)
	@touch $@
