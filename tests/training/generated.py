"""Training data made of arrays in memory."""

import hashlib

import numpy as np
import torch

from engagement.models.task import Levels
from engagement.store.shards import ClipName
from engagement.streams.stream import ENCODERS
from engagement.training.examples import Examples, Fold, Reader, StreamSource


def levels(count=4):
    return Levels(list(map(str, range(count))))


def examples(numbers, labels, subjects=None):
    return Examples(
        [ClipName(str(number)) for number in numbers],
        [np.asarray(labels[number]).item() for number in numbers],
        [str(subjects[number]) if subjects is not None else "" for number in numbers],
    )


def fold_of(streams, labels, train, validation=None, subjects=None, device="cpu", encoders=()):
    """The first `train` rows of each stream train, and the next validate."""
    sources = [
        StreamSource(
            {
                ClipName(str(n)): hashlib.sha256(row.tobytes()).hexdigest()
                for n, row in enumerate(rows)
            },
            lambda clip, rows=rows: rows[int(clip.clip_id)],
            f"stream{place}",
            ENCODERS.parse(encoders[place]) if place < len(encoders) else None,
        )
        for place, rows in enumerate(streams)
    ]
    end = train + validation if validation else len(labels)
    parts = (examples(part, labels, subjects) for part in (range(train), range(train, end)))
    return Reader.on(torch.device(device), sources), Fold(0, *parts)


def ordered_sequences(count, seed=0):
    """Two streams of 8 frames. Each holds the same two events; the label says which came first."""
    random = np.random.default_rng(seed)
    streams = random.normal(0, 0.2, (2, count, 8, 12))
    labels = np.zeros(count, int)
    for place, stream in enumerate(streams):
        for clip, frames in enumerate(stream):
            first, second = random.choice(8, 2, replace=False)
            frames[first, :6] += 1.5
            frames[second, 6:] += 1.5
            labels[clip] += (first < second) << place
    return list(streams.astype(np.float16)), labels
