PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# DVC runs each stage with the `python` on PATH.
export PATH := $(BIN):$(PATH)

.PHONY: repro test test-slow bench gpu install

repro: install
	@test -e .git || git init --quiet
	"$(BIN)/dvc" repro

test: .venv/dev-installed
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup

test-slow: .venv/dev-installed
	"$(BIN)/pytest" -m slow

# VIDEOS names a folder of real videos: see docs/performance.md.
bench: .venv/dev-installed .venv/baselines
	PYTHONPATH=.venv/baselines "$(BIN)/python" -m benchmarks "$(VIDEOS)" $(OPTIONS)

gpu: .venv/dev-installed
	ENGAGEMENT_DEVICE=cuda "$(BIN)/pytest" -m gpu
	ENGAGEMENT_DEVICE=cuda "$(BIN)/python" -m benchmarks.gpu

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/dev-installed: .venv/installed
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

# Kept apart, and without its dependencies, whose pins would downgrade torch.
.venv/baselines: | .venv/installed
	"$(BIN)/pip" install --quiet --no-deps --target $@ facenet-pytorch==2.6.0
