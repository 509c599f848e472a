"""The stages that render the demo and index a dataset."""

from functools import partial
from pathlib import Path

from engagement.datasets.audit import describe_audit
from engagement.datasets.checks import check_videos
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, DemoSettings, SplitSettings
from engagement.pipeline import paths
from engagement.pipeline.lock import earlier_shards
from engagement.pipeline.outputs import DatasetFacts
from engagement.pipeline.params import Params
from engagement.runtime.files import replace_folder, write_json
from engagement.store.tables import write_table


def demo(params: Params) -> None:
    from engagement.datasets.demo import render_demo

    with replace_folder(paths.DEMO) as folder:
        render_demo(folder, params.read("demo", DemoSettings))


def index(params: Params) -> None:
    dataset = params.read("dataset", DatasetSettings)
    splits = params.read("splits", SplitSettings)
    check = partial(
        check_videos, output=paths.CHECKS, earlier_shards=partial(earlier_shards, paths.CHECKS)
    )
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
