"""Compare the models, in one HTML page and as tables for a paper."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.report import report

if __name__ == "__main__":
    run_stage(report)
