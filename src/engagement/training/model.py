"""Training a model for every fold and seed."""

import hashlib
from dataclasses import asdict
from itertools import product
from pathlib import Path

import pandas as pd
import safetensors.torch
from torch import Tensor

from engagement.models.saved import Member
from engagement.models.task import Task
from engagement.runtime.files import write_atomically
from engagement.training.examples import Examples, Fold, Reader
from engagement.training.fitting import fit_fold
from engagement.training.settings import LinearTraining, ModelSettings


def train_members(
    model: ModelSettings,
    task: Task,
    reader: Reader,
    folds: list[Fold],
    seeds: list[int],
    folder: Path,
    label: str,
) -> tuple[list[Member], int, pd.DataFrame, pd.DataFrame]:
    """Write each network's weights to `folder`.

    Returns them, their number of parameters, the mean learning curves and the validation answers.
    """
    members, curves, validation = [], [], []
    for fold, seed in product(folds, seeds):
        own = f" fold {fold.number} seed {seed}" * (len(folds) * len(seeds) > 1)
        fit = reader.making_room(
            fit_fold, model, reader, fold, task=task, seed=seed, label=label + own
        )
        weights = safetensors.torch.save(fit.weights)
        chosen: dict[str, int | float] = {"epoch": fit.chosen + 1}
        if isinstance(model.training, LinearTraining):
            chosen = {"penalty": model.training.penalties[fit.chosen]}
        sha256 = hashlib.sha256(weights).hexdigest()
        member = Member(
            fold=fold.number,
            seed=seed,
            sha256=sha256,
            temperature=fit.temperature,
            offset=fit.offset,
            chosen=chosen,
        )
        write_atomically(folder / member.file, weights)
        members.append(member)
        curves += [{"epoch": n, **asdict(scores)} for n, scores in enumerate(fit.history, 1)]
        validation.append(answer_table(member, fold.validation, fit.validation_logits, task))
    mean_curves = pd.DataFrame(curves).groupby("epoch", as_index=False).mean().round(6)
    return members, fit.parameters, mean_curves, pd.concat(validation)


def answer_table(member: Member, examples: Examples, logits: Tensor, task: Task) -> pd.DataFrame:
    """A row per clip: fold, seed, clip_id, and the task's answers."""
    ids = [clip.clip_id for clip in examples.clips]
    names = pd.DataFrame({"fold": member.fold, "seed": member.seed, "clip_id": ids})
    return names.join(task.answers(member.calibrate(logits.cpu().numpy())[None]))
