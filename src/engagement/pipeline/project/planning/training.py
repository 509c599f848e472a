"""What training and scoring a model will cost, from a few steps of its real network."""

import math
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from engagement.models.linear import LinearNetwork
from engagement.models.network import Network, build_network
from engagement.models.task import Task
from engagement.runtime.devices import devices
from engagement.store.shards import ClipName
from engagement.streams.stream import Stream
from engagement.training.checkpoints import Checkpoint
from engagement.training.examples import Batches, Examples, Fold, Reader, StreamSource
from engagement.training.linear import fit_linear
from engagement.training.loop import STATISTICS_CLIPS, make_optimizer, train_epoch
from engagement.training.objective import EpochScores, Objective
from engagement.training.scoring import compute_logits
from engagement.training.settings import GradientTraining, LinearTraining, ModelSettings

LINEAR_CLIPS = 200
# A batch is timed whole if it takes no longer than this. Otherwise, smaller ones are.
MOST_STEP_S = 2.0


@dataclass(frozen=True)
class TrainingCost:
    """For one seed. Every epoch is counted, though patience or a refit may end sooner."""

    training_s: float
    scoring_s: float  # for each clip
    weight_bytes: int  # for each fold


def time_training(
    model: ModelSettings,
    task: Task,
    folds: list[Fold],
    values: dict[str, tuple[Stream, np.ndarray]],
) -> TrainingCost:
    """`values` has each of the model's streams, with its array for any one clip."""
    sources = [
        StreamSource({}, partial(_vary, array), name, stream.encoder)
        for name, (stream, array) in values.items()
    ]
    reader = Reader.on(torch.device(devices()[0]), sources)
    train = folds[0].train
    network = build_network(model.network, reader.shapes(train.clips[0]), task.outputs)
    network.to(reader.device)
    sizes = [(len(fold.train.clips), len(fold.validation.clips)) for fold in folds]
    if model.training.refit:
        sizes += [(sum(size), 0) for size in sizes]
    weight_bytes = sum(tensor.nbytes for tensor in network.state_dict().values())
    if isinstance(network, LinearNetwork) and isinstance(model.training, LinearTraining):
        few = _first(train, LINEAR_CLIPS)
        # Those may have a single clip of someone, which gives no baseline.
        settings = model.training.model_copy(update={"person_baseline": False})
        seconds = _seconds(partial(fit_linear, network, reader, few, None, settings, task))
        clips = sum(trained for trained, _ in sizes)
        return TrainingCost(seconds * clips / len(few.clips), 0.0, weight_bytes)
    assert isinstance(model.training, GradientTraining)
    epoch_s, scoring_s = _time_epochs(network, reader, train, model.training, task)
    seconds = model.training.epochs * sum(epoch_s(*size) for size in sizes)
    return TrainingCost(seconds, scoring_s, weight_bytes)


def _time_epochs(
    network: Network, reader: Reader, train: Examples, settings: GradientTraining, task: Task
) -> tuple[Callable[[int, int], float], float]:
    """An epoch's seconds by its numbers of training and validation clips, and a clip's to score."""
    objective = Objective(settings, train.labels, task, reader.device)
    # Nothing is learned here, so nothing can diverge.
    settings = settings.model_copy(update={"learning_rate": 0.0})
    optimizer = make_optimizer(network, settings)

    def batch(size: int) -> Batches:
        return Batches(reader, train.clips[:size], size)

    def step_s(size: int) -> float:
        labels = torch.tensor(train.labels[:size]).to(reader.device)
        arguments = network, optimizer, objective, batch(size), labels, settings
        return _seconds(lambda: train_epoch(*arguments, 0, lambda: None))

    whole = min(settings.batch_size, len(train.clips))
    small = min(2, whole)
    step_s(small)  # the first step also allocates the optimizer's state
    small_s = step_s(small)
    large = min(whole, int(small * MOST_STEP_S / small_s))
    if large >= 2 * small:
        clip_s = max(step_s(large) - small_s, 0) / (large - small)
    else:
        large, clip_s = small, small_s / small
    fixed_s = max(small_s - small * clip_s, 0)
    statistics_s = _seconds(lambda: network.recompute_statistics(batch(large))) / large
    scoring_s = _seconds(lambda: compute_logits(network, batch(large)).cpu()) / large
    checkpoint = Checkpoint(uuid.uuid4().hex)
    try:
        saving_s = _seconds(lambda: checkpoint.save(network, optimizer, [EpochScores(0)], None))
    finally:
        checkpoint.discard()

    def epoch_s(trained: int, validated: int) -> float:
        steps_s = math.ceil(trained / settings.batch_size) * fixed_s + trained * clip_s
        sampled = min(trained, int(np.clip(trained // 4, *STATISTICS_CLIPS)))
        return steps_s + sampled * statistics_s + validated * scoring_s + saving_s

    return epoch_s, scoring_s


def _vary(array: np.ndarray, clip: ClipName) -> np.ndarray:
    """A solver would finish at once on clips that were all alike."""
    if array.dtype == np.uint8:
        return array
    random = np.random.default_rng(list("".join(clip).encode()))
    return array * (0.5 + random.random(array.shape[1:], np.float32))


def _first(examples: Examples, count: int) -> Examples:
    return Examples(examples.clips[:count], examples.labels[:count], examples.subjects[:count])


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
