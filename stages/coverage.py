"""Report the share of frames with a face, by split, class and subject."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.report import coverage

if __name__ == "__main__":
    run_stage(coverage)
