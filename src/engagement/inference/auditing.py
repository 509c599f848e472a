"""What the index stage would find in a dataset, without running the pipeline."""

from pathlib import Path

from engagement.datasets.checks import check_videos
from engagement.datasets.index import Index, index_dataset
from engagement.inference.configuration import find_params
from engagement.inference.outputs import prepare_output
from engagement.runtime.errors import UserError
from engagement.storage.tables import write_table


def audit(root: str | Path, *, manifest: str | Path | None = None) -> Index:
    """Read and check a dataset with this project's settings, if any.

    `manifest` is a CSV file for the usable clips: clip_id, path, subject, split, label.
    """
    root = Path(root)
    if manifest and Path(manifest).resolve().is_relative_to(root.resolve()):
        raise UserError(
            f"{manifest} lies inside the dataset, where it would be taken for a label table. "
            "Write it elsewhere."
        )
    if manifest:
        prepare_output(Path(manifest), (".csv",), mark="clip_id,path,subject,split,label")
    params = find_params()
    index = index_dataset(root, params.dataset, params.splits, check_videos)
    if manifest:
        write_table(Path(manifest), index.manifest())
    return index
