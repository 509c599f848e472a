"""Pick a stream's frames, evenly spaced in time."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import sample

if __name__ == "__main__":
    run_stage(sample)
