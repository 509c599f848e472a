"""Follow the chosen person's face through each clip's sampled frames."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import faces

if __name__ == "__main__":
    run_stage(faces)
