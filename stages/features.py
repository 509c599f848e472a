"""Decode, augment and crop each clip of a stream, and run its backbone."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import features

if __name__ == "__main__":
    run_stage(features)
