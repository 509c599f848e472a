"""Draw a recipe for each augmented copy of a training clip in a minority class."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import augment

if __name__ == "__main__":
    run_stage(augment)
