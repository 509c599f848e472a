PACKAGE := --constraint constraints.txt --editable .
PIN := pyproject.toml
# `make repro` and `make install`. A project gets this file as its Makefile.
include project.mk

.PHONY: test test-slow steps bench gpu

test: .venv/dev-installed
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-slow: .venv/dev-installed
	"$(BIN)/pytest" -m slow

# Refreshes the table of steps. RAISE names steps whose results changed in a way that it cannot see.
steps: .venv/dev-installed
	"$(BIN)/python" -m tests.released.steps $(RAISE)

# VIDEOS names a folder of real videos: see docs/performance.md.
bench: .venv/dev-installed .venv/baselines .venv/mediapipe/installed
	PYTHONPATH=.venv/baselines MEDIAPIPE_PYTHON="$(CURDIR)/.venv/mediapipe/bin/python" \
		"$(BIN)/python" -m benchmarks "$(VIDEOS)" $(OPTIONS)

gpu: .venv/dev-installed
	ENGAGEMENT_DEVICE=cuda "$(BIN)/pytest" -m gpu

.venv/dev-installed: .venv/installed
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

# Kept apart, and without its dependencies, whose pins would downgrade torch.
.venv/baselines: | .venv/installed
	"$(BIN)/pip" install --quiet --no-deps --target $@ facenet-pytorch==2.6.0

# Later releases of mediapipe report usage to Google. This one needs numpy 1 and an older Python.
BASELINE_PYTHON ?= python3.12
.venv/mediapipe/installed: | .venv/installed
	$(BASELINE_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet mediapipe==0.10.21
	@touch $@
