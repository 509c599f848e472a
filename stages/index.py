"""Read the labels, check and hash the videos, and divide the clips into folds."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.dataset import index

if __name__ == "__main__":
    run_stage(index)
