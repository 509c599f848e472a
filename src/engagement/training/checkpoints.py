"""Keeping a run's state in the clip cache, so that it can go on after a crash."""

import time
from dataclasses import astuple

import numpy as np
import torch
from torch import Tensor, nn

from engagement.store.cache import Arrays, Cache, content_key
from engagement.training.objective import EpochScores

# On a GPU or a small dataset, an epoch can take less time than writing its checkpoint.
WORK_PER_SAVE = 10


def pack(prefix: str, tensors: dict[str, Tensor]) -> Arrays:
    return {f"{prefix}/{name}": tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def unpack(prefix: str, arrays: Arrays) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}/"): torch.from_numpy(array)
        for name, array in arrays.items()
        if name.startswith(f"{prefix}/")
    }


def pack_history(history: list[EpochScores]) -> Arrays:
    return {"history": np.array([astuple(scores) for scores in history])}


def unpack_history(arrays: Arrays) -> list[EpochScores]:
    return [EpochScores(*row) for row in arrays["history"].tolist()]


class Checkpoint:
    """A recent finished epoch of one run, and the weights of its best."""

    def __init__(self, run_key: str) -> None:
        self._cache = Cache("training")
        self._last = content_key(run_key, "last")
        self._due_s = 0.0

    def is_due(self) -> bool:
        """Whether the work since the last save took `WORK_PER_SAVE` times as long as that save."""
        return time.monotonic() >= self._due_s

    def save(
        self,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        history: list[EpochScores],
        best: dict[str, Tensor] | None,
    ) -> None:
        """`best` is None when the best weights are the present ones."""
        started_s = time.monotonic()
        arrays = pack("network", network.state_dict()) | pack_history(history)
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= pack(f"optimizer/{index}", state)
        self._cache.write(self._last, arrays | pack("best", best or {}))
        ended_s = time.monotonic()
        self._due_s = ended_s + WORK_PER_SAVE * (ended_s - started_s)

    def restore(
        self, network: nn.Module, optimizer: torch.optim.Optimizer
    ) -> tuple[list[EpochScores], dict[str, Tensor]]:
        """Load what was saved, if anything, and return its history and best weights."""
        arrays = self._cache.read(self._last)
        if arrays is None:
            return [], {}
        weights = unpack("network", arrays)
        network.load_state_dict(weights)
        saved = optimizer.state_dict()
        for name, tensor in unpack("optimizer", arrays).items():
            index, field = name.split("/")
            saved["state"].setdefault(int(index), {})[field] = tensor
        optimizer.load_state_dict(saved)
        return unpack_history(arrays), unpack("best", arrays) or weights

    def discard(self) -> None:
        self._cache.remove(self._last)
