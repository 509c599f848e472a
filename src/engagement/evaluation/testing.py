"""Predicting each fold's test clips, once, with the networks that training chose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from engagement.faces.track import FaceTrack
from engagement.models.linear import LinearNetwork
from engagement.models.saved import Member, SavedModel, load_network, reasons_for
from engagement.store.shards import ClipName
from engagement.streams.people import Choice
from engagement.streams.presence import Sight, presence, watchers
from engagement.streams.stream import Stream
from engagement.training.examples import Reader, examples_of
from engagement.training.model import answer_table
from engagement.training.scoring import score_examples, summarise

REASON_COLUMNS = ["fold", "seed", "answer", "signal", "weight"]


def predict_tests(
    folder: Path, model: SavedModel, reader: Reader, tests: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The answers and their reasons, for `tests`, which has fold, clip_id, subject and label.

    The answers have a row for each seed and test clip.
    """
    answers, reasons = [], []
    for member in model.members:
        network = load_network(folder, model, member, reader.device)
        examples = examples_of(tests[tests.fold == member.fold], model.task)
        logits = score_examples(network, reader, examples, person_baseline=model.person_baseline)
        answers.append(answer_table(member, examples, logits, model.task))
        if isinstance(network, LinearNetwork) and network.moments is not None:
            summaries = summarise(network, reader, examples, person_baseline=model.person_baseline)
            reasons += _mean_reasons(model, member, network, summaries, answers[-1].predicted)
    return pd.concat(answers), pd.DataFrame(reasons, columns=REASON_COLUMNS).round(4)


def face_rates(
    choices: Mapping[ClipName, Choice], steps: Mapping[Stream, Sequence[Any]]
) -> dict[str, float]:
    """By clip ID, the share of frames with a live face, as `predict` finds it.

    `steps` has each of a model's streams, with its samples, tracks and values by clip.
    """

    def sight(stream: Stream, clip: ClipName) -> Sight:
        samples, tracks, values = steps[stream]
        track = FaceTrack(**tracks[clip]) if stream.detector else None
        measured = values[clip]["features"] if stream.encoder.has_gaps else None
        return Sight.of(stream, choices[clip].person, samples[clip]["times_s"], track, measured)

    watching = watchers(list(steps))
    return {
        clip.clip_id: presence((sight(s, clip) for s in watching), is_alive=own.is_alive).face_rate
        for clip, own in choices.items()
    }


@torch.no_grad()
def _mean_reasons(
    model: SavedModel,
    member: Member,
    network: LinearNetwork,
    summaries: Tensor,
    predicted: pd.Series,
) -> list[tuple[Any, ...]]:
    """What each signal adds to each answer, on average over the clips that were given it."""
    parts = (
        pd.DataFrame(
            reasons_for(model, [(member, network)], summary, answer)
            for summary, answer in zip(summaries, predicted, strict=True)
        )
        .fillna(0)
        .drop(columns="")
    )
    if not model.classes:
        signs = np.where(parts.sum(axis=1) >= 0, 1, -1)
        parts, predicted = (
            parts.mul(signs, axis=0),
            pd.Series(signs).map({1: "higher", -1: "lower"}),
        )
    means = parts.groupby(predicted.to_numpy()).mean().stack()
    return [(member.fold, member.seed, *names, weight) for names, weight in means.items() if weight]
