"""Write down what a model reads, so that it is trained again when any of that changes.

DVC cannot take a list of deps from params. This stage depends on every stream, and `train` on
the file that it writes.
"""

from engagement.models.settings import NetworkSettings
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.files import hash_file, write_json
from engagement.runtime.weights import find_weights
from engagement.storage.store import read_description


def main(model: str) -> None:
    streams = read_param(f"models.{model}.streams", list[str])
    pretrained = read_param(f"models.{model}.network", NetworkSettings).pretrained_weights
    inputs = {
        "streams": {name: read_description(paths.FEATURES / name) for name in streams},
        "pretrained_sha256": pretrained and hash_file(find_weights(pretrained)),
    }
    write_json(paths.INPUTS / f"{model}.json", inputs)


if __name__ == "__main__":
    run_stage(main)
