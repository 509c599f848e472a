"""Labelled clips, the folds that they are in, and reading them in batches."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from engagement.models.network import Shape, as_inputs
from engagement.models.task import Task
from engagement.runtime.errors import is_out_of_memory
from engagement.store.shards import ClipName
from engagement.streams.augmentation import Copy
from engagement.streams.stream import EncoderSettings

# Features stay on a GPU while they take no more than this share of its free memory.
RESIDENT_SHARE = 0.25


@dataclass(frozen=True)
class Examples:
    clips: list[ClipName]
    labels: list[Any]  # class numbers, or scores
    subjects: list[str]

    def __add__(self, other: Examples) -> Examples:
        return Examples(
            self.clips + other.clips, self.labels + other.labels, self.subjects + other.subjects
        )


@dataclass(frozen=True)
class Fold:
    """All that training may see. The test clips are not in it."""

    number: int
    train: Examples
    validation: Examples


def examples_of(rows: pd.DataFrame, task: Task) -> Examples:
    """From a table with clip_id, label and subject."""
    labels = task.targets(rows.label)
    return Examples([ClipName(clip_id) for clip_id in rows.clip_id], labels, list(rows.subject))


def make_folds(table: pd.DataFrame, task: Task, copies: Sequence[Copy]) -> list[Fold]:
    """`table` has a row per fold and clip. A copy is used only where its source trains."""
    folds = []
    for number, rows in table.groupby("fold"):
        train = examples_of(rows[rows.split == "train"], task)
        place = {clip.clip_id: index for index, clip in enumerate(train.clips)}
        usable = [copy for copy in copies if number in copy.folds and copy.clip_id in place]
        train += Examples(
            [ClipName(copy.clip_id, copy.recipe.kind) for copy in usable],
            [train.labels[place[copy.clip_id]] for copy in usable],
            [train.subjects[place[copy.clip_id]] for copy in usable],
        )
        validation = examples_of(rows[rows.split == "validation"], task)
        folds.append(Fold(int(number), train, validation))
    return folds


@dataclass(frozen=True)
class StreamSource:
    """One stream: each clip's content key, and a function that reads its array."""

    keys: Mapping[ClipName, str]
    read: Callable[[ClipName], np.ndarray]
    name: str = ""
    encoder: EncoderSettings | None = None


class Reader:
    """Turns clips into a network's arguments, on the device."""

    def __init__(
        self, sources: Sequence[StreamSource], device: torch.device, keep_bytes: int
    ) -> None:
        """Up to `keep_bytes` of clips stay on the device after they are first read."""
        self.sources = sources
        self.device = device
        self._room = keep_bytes
        self._kept: dict[ClipName, list[Tensor]] = {}

    @classmethod
    def on(cls, device: torch.device, sources: Sequence[StreamSource]) -> Reader:
        # On a CPU the operating system's file cache does the keeping.
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
        return cls(sources, device, int(free * RESIDENT_SHARE))

    def making_room[Result](
        self, work: Callable[..., Result], *arguments: Any, **options: Any
    ) -> Result:
        """Call `work`. If memory runs out, keep no more clips on the device, and call it again."""
        try:
            return work(*arguments, **options)
        except RuntimeError as error:
            if not (self._kept and is_out_of_memory(error)):
                raise
        # Only out here has the error let go of the failed attempt's tensors.
        print(f"{self.device} ran out of memory, so clips are now read for each batch.", flush=True)
        self._kept, self._room = {}, 0
        gc.collect()
        torch.cuda.empty_cache()
        return work(*arguments, **options)

    def shapes(self, clip: ClipName) -> list[Shape]:
        return [Shape.of(each.read(clip).shape, each.name, each.encoder) for each in self.sources]

    def read(self, clips: Sequence[ClipName]) -> list[Tensor]:
        """A tensor per stream, the batch first."""
        return as_inputs(map(torch.stack, zip(*map(self._tensors, clips), strict=True)))

    def _tensors(self, clip: ClipName) -> list[Tensor]:
        if clip in self._kept:
            return self._kept[clip]
        tensors = [torch.from_numpy(source.read(clip)).to(self.device) for source in self.sources]
        if (size := sum(tensor.nbytes for tensor in tensors)) <= self._room:
            self._room -= size
            self._kept[clip] = tensors
        return tensors


@dataclass(frozen=True)
class Batches:
    """Clips in order, a batch at a time. Can be read more than once."""

    reader: Reader
    clips: Sequence[ClipName]
    size: int

    def __iter__(self) -> Iterator[list[Tensor]]:
        for start in range(0, len(self.clips), self.size):
            yield self.reader.read(self.clips[start : start + self.size])
