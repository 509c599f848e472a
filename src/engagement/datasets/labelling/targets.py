"""Every target's labels for a dataset's windows."""

from dataclasses import dataclass, replace

from engagement.datasets.labelling.consensus import Verdict, check_rule, decide
from engagement.datasets.labelling.scales import Scale, find_scale
from engagement.datasets.labelling.windows import Window
from engagement.datasets.listing import Entry
from engagement.datasets.settings import DatasetSettings, LabelSettings


@dataclass(frozen=True)
class Target:
    scale: Scale
    verdicts: dict[str, Verdict]  # by clip ID


def label_windows(
    windows: dict[str, Window], dataset: DatasetSettings, levels: list[str]
) -> dict[str, Target]:
    """The default target, and then the others. `levels` are those that the format declares."""
    rows = list({id(row): row for window in windows.values() for row in window.all_rows}.values())

    def target(name: str, settings: LabelSettings, key: str) -> Target:
        def label_of(row: Entry) -> str:
            return row.label if name == dataset.target else row.others.get(name, "")

        own = [replace(row, label=label_of(row)) for row in rows]
        scale = find_scale(own, settings, levels, key)
        return Target(scale, {n: decide(w, label_of, scale, dataset) for n, w in windows.items()})

    targets = {dataset.target: target(dataset.target, dataset, "dataset")}
    check_rule(targets[dataset.target].scale, dataset)
    # A format's own further targets are on the default one's scale.
    alike = LabelSettings(
        **dataset.model_dump(include={"merge_labels", "continuous", "score_levels"})
    )
    for name in dict.fromkeys([*dataset.other_targets, *(n for row in rows for n in row.others)]):
        settings = dataset.other_targets.get(name, alike)
        targets[name] = target(name, settings, f"dataset.other_targets.{name}")
    return targets
