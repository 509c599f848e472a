"""The model folder: a description, and safetensors weights for each fold and seed."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, Field

from engagement.models.marks import Marks
from engagement.models.network import AnyNetwork, Network, Shape, build_network
from engagement.models.task import Task, task_of
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file
from engagement.runtime.plugins import load_plugin
from engagement.store.lock import check_is_checked_out
from engagement.streams.stream import Stream

FORMAT_VERSION = 2
DESCRIPTION = "model.json"


class Member(BaseModel, frozen=True):
    """One trained network."""

    fold: int
    seed: int
    sha256: str
    temperature: float = Field(gt=0)
    # The epoch or the penalty that validation chose.
    chosen: dict[str, int | float]
    # A continuous score is learned in standard units, and this is its mean in training.
    offset: float = 0.0

    def calibrate(self, outputs: Any) -> Any:
        """Logits at this temperature, or a score in its own units."""
        return outputs / self.temperature + self.offset

    @property
    def file(self) -> str:
        return f"fold{self.fold}-seed{self.seed}.safetensors"


class TrainedOn(BaseModel, frozen=True):
    preset: str
    synthetic: bool
    clips: int
    subjects: int
    training: dict[str, Any]
    # Release 0.2.0 recorded none of the rest.
    subset: int | None = None  # dataset.subset, if it left anyone out
    copies: int | None = None  # augmented ones, in any fold
    versions: dict[str, str] = {}
    device: str | None = None
    features_made_on: list[str] = []
    marks: Marks | None = None


class SavedModel(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    target: str | None = None
    classes: list[str]  # none for a continuous score
    ordered: bool
    # From the first frame of the median training clip to its last, or to its interval's end.
    span_s: float = Field(ge=0)
    # The same for the dataset's longest clip.
    longest_span_s: float = Field(ge=0)
    # For sources with no times of their own, such as folders of frames.
    frame_rate: float | None = Field(None, gt=0)
    streams: dict[str, Stream] = Field(min_length=1)
    shapes: list[tuple[int, ...]]
    network: AnyNetwork
    person_baseline: bool
    parameters: int
    trained_on: TrainedOn
    members: list[Member] = Field(min_length=1)
    # The hashes of each plugin's files, by the plugin's file name.
    plugins: dict[str, dict[str, str]] = {}

    @property
    def stream_shapes(self) -> list[Shape]:
        pairs = zip(self.shapes, self.streams.items(), strict=True)
        return [Shape.of(sizes, name, stream.encoder) for sizes, (name, stream) in pairs]

    @property
    def task(self) -> Task:
        return task_of(self.classes, ordered=self.ordered)


def read_saved_model(folder: Path, plugins: Iterable[Path] = ()) -> SavedModel:
    """`plugins` are files that the user has named. No other code of theirs is run."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise UserError(f"{path} is missing. Name a model's folder, such as models/pooled.")
    try:
        description = json.loads(path.read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise UserError(f"{folder} was written by a newer engagement. Upgrade to use it.")
        named = {file.name: file.absolute() for file in plugins}
        for name in description.get("plugins", {}):
            _load_plugin(folder, name, description["plugins"][name], named.get(name))
        return SavedModel.model_validate(description)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        if unknown := re.search(r"the \w+ '.*' is not one of", str(error)):
            raise UserError(
                f"In {path}, {unknown[0]} those installed. Use the release or the project "
                "that trained it."
            ) from error
        raise _damaged(path) from error


def check_is_current(folder: Path, model: SavedModel) -> None:
    """Refuse a project's model that is left over from another commit. Check its weights first."""
    check_is_checked_out(folder, [DESCRIPTION, *(member.file for member in model.members)])


def _load_plugin(folder: Path, name: str, hashes: dict[str, str], file: Path | None) -> None:
    if not file:
        raise UserError(
            f"{folder} needs the plugin {name!r}, from the project that trained it. If you trust "
            "that code, name its file with --plugin, or with `plugins=` in Python."
        )
    if not hashes.items() <= load_plugin(file).hashes.items():
        raise UserError(
            f"{file}, or a file that it uses ({', '.join(hashes)}), is not as it was when {folder} "
            "was trained. Restore it from git, or train the model again."
        )


def intact_weights(folder: Path, member: Member) -> Path:
    path = folder / member.file
    if not path.is_file() or hash_file(path) != member.sha256:
        raise _damaged(path)
    return path


def load_network(folder: Path, model: SavedModel, member: Member, device: torch.device) -> Network:
    """One member's network, in evaluation mode."""
    path = intact_weights(folder, member)
    try:
        network = build_network(model.network, model.stream_shapes, model.task.outputs)
        network.load_state_dict(safetensors.torch.load_file(path))
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"{path} does not fit the network in {DESCRIPTION}. Restore that file, or use the "
            "code that trained the model."
        ) from error
    network.eval().merge_kernels()
    return network.to(device).eval()


def _damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is missing or damaged. Copy the model's folder again, or run "
        "`dvc checkout --force`."
    )


def reasons_for(
    model: SavedModel, networks: Sequence[tuple[Member, Any]], summary: torch.Tensor, predicted: Any
) -> dict[str, float]:
    """Each signal's part in an answer's calibrated logit or score, averaged over linear networks.

    What an average clip would get is under "". `summary` is the clip's statistics, (n,).
    """
    total: dict[str, float] = defaultdict(float)
    for member, network in networks:
        for words, part in network.reasons(summary, model.task.explained(predicted)).items():
            total[words] += (part / member.temperature if words else member.calibrate(part)) / len(
                networks
            )
    return total
