"""The stages that render the demo and index a dataset."""

from functools import partial
from pathlib import Path

from engagement.datasets.audit import describe_audit
from engagement.datasets.checks import check_videos
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, DemoSettings, SplitSettings
from engagement.datasets.tree import Tree
from engagement.pipeline import paths
from engagement.pipeline.lock import earlier_shards
from engagement.pipeline.outputs import DatasetFacts, TargetFacts
from engagement.pipeline.params import Params
from engagement.runtime.errors import UserError
from engagement.runtime.files import ignore_rule_for, replace_folder, write_atomically, write_json
from engagement.store.tables import write_table


def demo(params: Params) -> None:
    from engagement.datasets.demo import render_demo

    root = Path(params.read("dataset.root", str))
    with replace_folder(paths.DEMO) as folder:
        if root.resolve().is_relative_to(paths.DEMO.resolve()):
            render_demo(folder, params.read("demo", DemoSettings))
        else:  # DVC cannot skip a stage, and warns of an empty output
            write_atomically(folder / "README.txt", b"Not rendered: dataset.root is elsewhere.\n")


def index(params: Params) -> None:
    dataset = params.read("dataset", DatasetSettings)
    splits = params.read("splits", SplitSettings)
    check = partial(
        check_videos, output=paths.CHECKS, earlier_shards=partial(earlier_shards, paths.CHECKS)
    )
    index = index_dataset(Path(dataset.root), dataset, splits, check, check_dvc_sees)
    facts = DatasetFacts(
        target=dataset.target,
        targets={
            name: TargetFacts(classes=scale.classes, ordered=scale.ordered)
            for name, scale in index.targets.items()
        },
        synthetic=index.audit.synthetic,
        left_out=index.audit.left_out_counts(),
        subset=index.audit.subset,
    )
    write_table(paths.VIDEOS, index.videos)
    write_table(paths.LABELS, index.labels)
    write_table(paths.FOLDS, index.folds)
    write_table(paths.RATINGS, index.ratings)
    write_table(paths.TABLES, index.tables)
    write_table(paths.TRAITS, index.traits)
    write_json(paths.DATASET, facts.model_dump())
    write_json(paths.AUDIT, index.audit.model_dump())
    print(describe_audit(index.audit, full=False))


def check_dvc_sees(tree: Tree) -> None:
    """Pictures that .dvcignore hides could be edited or added without any stage running again."""
    for picture in {picture.rpartition(".")[2]: picture for picture in tree.pictures}.values():
        if rule := ignore_rule_for(Path(picture).name):
            raise UserError(
                f".dvcignore has the line {rule}, which hides {tree.root / picture} and others "
                "from DVC, so a changed picture would go unnoticed. Delete the lines there that "
                "name pictures, and run the command again."
            )
