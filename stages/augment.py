"""Draw a recipe for each augmented copy of a training clip in a minority class."""

from engagement.augmentation.drawing import plan_copies
from engagement.augmentation.settings import AugmentSettings
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.files import write_json
from engagement.storage.dataset import read_labelled_folds, read_videos


def main() -> None:
    preset = read_param("preset", str)
    copies = plan_copies(
        read_labelled_folds().merge(read_videos(), on="clip_id"),
        read_param("augment", AugmentSettings),
        read_param(f"presets.{preset}.copies", int | None),
    )
    write_json(paths.RECIPES, [copy.model_dump() for copy in copies])
    print(f"augment: {len(copies)} copies of {len({copy.clip_id for copy in copies})} clips")


if __name__ == "__main__":
    run_stage(main)
