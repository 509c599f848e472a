"""Which stages are out of date, found without running any and without taking DVC's locks.

`dvc status` would fail while a stage runs, would hash every video of a new project, and would know
nothing of an edit until the `code` stage had run.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engagement.pipeline import paths
from engagement.pipeline.params import Params
from engagement.pipeline.project.dvc import open_repo
from engagement.pipeline.stages.code import AllParams, code_files


@dataclass(frozen=True)
class Status:
    needs: dict[str, set[str]]
    """Each stage with all that come before it, itself included. They are in DVC's order."""
    reasons: dict[str, str]
    """What changed, for each stale stage that comes after no other. `code` has no part in this."""
    code_is_stale: bool

    def is_stale(self, stage: str) -> bool:
        """Whether the stage may run. It does not if earlier ones give the same result again."""
        return self.code_is_stale if stage == "code" else bool(self.causes(stage))

    def causes(self, *stages: str) -> dict[str, str]:
        before = {earlier for stage in stages for earlier in self.needs[stage]}
        return {stage: why for stage, why in self.reasons.items() if stage in before}


def read_status(
    params: Params, checked: AllParams, *, dataset_changed: bool | None = None
) -> Status:
    """Unless `dataset_changed` is given, DVC hashes the videos. Absent ones are no change."""
    from networkx import dfs_postorder_nodes

    root, outdated = Path(checked.dataset.root), set[Path]()

    def changes(stage: Any) -> list[str]:
        entries = {Path(entry.def_path): entry for entry in [*stage.deps, *stage.outs]}
        if files := outdated & entries.keys():
            return [f"{min(files).as_posix()} would change"]
        if stage.changed_stage():
            return ["its command changed"]
        if stage.addressing == "index" and (dataset_changed is not None or not root.exists()):
            entries.pop(root, None)
            if dataset_changed:
                return [f"{root} modified"]
        return [
            ", ".join(how) if isinstance(how, dict) else f"{path} {how}"
            for file, entry in entries.items()
            if not _says_no_copies(file)
            for path, how in entry.status().items()
        ]

    needs: dict[str, set[str]] = {}
    reasons: dict[str, str] = {}
    with open_repo() as repo:
        graph = repo.index.graph
        for stage in dfs_postorder_nodes(graph):
            name = stage.addressing
            needs[name] = {name}.union(*(needs[earlier.addressing] for earlier in graph[stage]))
            if name == "code":
                if code_is_stale := bool(changes(stage)):
                    outdated = _outdated_code_files(params, checked)
            elif needs[name].isdisjoint(reasons) and (found := changes(stage)):
                reasons[name] = ", ".join(found)
    return Status(needs, reasons, code_is_stale)


def _outdated_code_files(params: Params, checked: AllParams) -> set[Path]:
    return {
        file
        for file, content in code_files(params, checked).items()
        if content is not False and not (file.exists() and json.loads(file.read_bytes()) == content)
    }


def _says_no_copies(file: Path) -> bool:
    """That is no change: a stream whose copies are no longer wanted has all that models read."""
    return file.parent == paths.CODE and file.exists() and json.loads(file.read_bytes()) is False
