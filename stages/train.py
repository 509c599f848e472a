"""Train one model, on every fold and with every seed."""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.train import train

if __name__ == "__main__":
    run_stage(train)
