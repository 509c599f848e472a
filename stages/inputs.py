"""Write down what a model reads, so that it is trained again when any of that changes.

DVC cannot take a list of deps from params, so it is told of the model's first and last stream.
If there are more, this stage has DVC build them, and runs whenever anything that decides them has
changed. `train` depends on the file that it writes.
"""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import inputs

if __name__ == "__main__":
    run_stage(inputs)
