"""Find everyone in each clip, and choose the person whom it is about."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.people import people

if __name__ == "__main__":
    run_stage(people)
