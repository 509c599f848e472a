"""Read the labels, check and hash the videos, and divide the clips into folds."""

from functools import partial
from pathlib import Path

from engagement.datasets.audit import describe_audit
from engagement.datasets.checks import check_videos
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, SplitSettings
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.files import write_json
from engagement.storage.dataset import DatasetFacts
from engagement.storage.tables import write_table


def main() -> None:
    dataset = read_param("dataset", DatasetSettings)
    splits = read_param("splits", SplitSettings)
    check = partial(check_videos, output=paths.CHECKS)
    index = index_dataset(Path(dataset.root), dataset, splits, check)
    facts = DatasetFacts(
        classes=index.classes,
        ordered=index.ordered,
        synthetic=index.audit.synthetic,
        left_out=index.audit.left_out_counts(),
    )
    write_table(paths.VIDEOS, index.videos)
    write_table(paths.LABELS, index.labels)
    write_table(paths.FOLDS, index.folds)
    write_json(paths.DATASET, facts.model_dump())
    write_json(paths.AUDIT, index.audit.model_dump())
    print(describe_audit(index.audit, full=False))


if __name__ == "__main__":
    run_stage(main, fetch_weights=True)
