"""Render a small synthetic dataset in DAiSEE's layout, unless the project has its own."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.dataset import demo

if __name__ == "__main__":
    run_stage(demo)
