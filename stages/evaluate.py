"""Score one model on its validation and test clips."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.evaluate import evaluate

if __name__ == "__main__":
    run_stage(evaluate)
