"""Check params.yaml, and write a fingerprint of each later stage's code."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.code import code

if __name__ == "__main__":
    run_stage(code)
