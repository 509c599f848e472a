"""Write down what a model reads, so that it is trained again when any of that changes.

DVC cannot take a list of deps from params. This stage depends on every stream, and `train` on
the file that it writes.
"""

from engagement.pipeline.stage import run_stage
from engagement.pipeline.stages.streams import inputs

if __name__ == "__main__":
    run_stage(inputs)
