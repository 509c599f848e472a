"""Labelled clips, and reading them in batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engagement.storage.store import Clip

# Features stay on a GPU while they take no more than this share of its free memory.
RESIDENT_SHARE = 0.5


@dataclass(frozen=True)
class Examples:
    clips: list[Clip]
    labels: list[int]
    subjects: list[str]

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            self.clips + other.clips, self.labels + other.labels, self.subjects + other.subjects
        )


@dataclass(frozen=True)
class Source:
    """One stream: each clip's content key, and a function that reads its array."""

    keys: Mapping[Clip, str]
    read: Callable[[Clip], np.ndarray]


def as_inputs(streams: Iterable[Tensor]) -> list[Tensor]:
    """Stored values as a network takes them: float32 features, or uint8 pixels."""
    return [stream.float() if stream.is_floating_point() else stream for stream in streams]


class Reader:
    """Turns clips into a network's arguments, on the device."""

    def __init__(self, sources: Sequence[Source], device: torch.device, keep_bytes: int) -> None:
        """Up to `keep_bytes` of clips stay on the device after they are first read."""
        self.sources = sources
        self.device = device
        self._room = keep_bytes
        self._kept: dict[Clip, list[Tensor]] = {}

    @classmethod
    def on(cls, device: torch.device, sources: Sequence[Source]) -> "Reader":
        # On a CPU the operating system's file cache does the keeping.
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
        return cls(sources, device, int(free * RESIDENT_SHARE))

    def shapes(self, clip: Clip) -> list[tuple[int, ...]]:
        return [tuple(tensor.shape) for tensor in self._tensors(clip)]

    def read(self, clips: Sequence[Clip]) -> list[Tensor]:
        """A tensor per stream, the batch first."""
        return as_inputs(map(torch.stack, zip(*map(self._tensors, clips), strict=True)))

    def _tensors(self, clip: Clip) -> list[Tensor]:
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
    clips: Sequence[Clip]
    size: int

    def __iter__(self) -> Iterator[list[Tensor]]:
        for start in range(0, len(self.clips), self.size):
            yield self.reader.read(self.clips[start : start + self.size])
