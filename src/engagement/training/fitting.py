"""Fitting one model to one fold with one seed: select on validation, calibrate, refit."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from engagement.models.gaps import GapFiller
from engagement.models.linear import LinearNetwork
from engagement.models.network import Network, build_network
from engagement.models.task import Task
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file
from engagement.runtime.weights import find_weights
from engagement.store.cache import Arrays, Cache, content_key
from engagement.store.fingerprints import Code
from engagement.training.checkpoints import Checkpoint, pack, pack_history, unpack, unpack_history
from engagement.training.examples import Batches, Examples, Fold, Reader
from engagement.training.linear import fit_linear
from engagement.training.loop import train_network
from engagement.training.objective import EpochScores
from engagement.training.scoring import fit_temperature, score_examples
from engagement.training.settings import GradientTraining, LinearTraining, ModelSettings, Training


@dataclass(frozen=True)
class Fit:
    weights: dict[str, Tensor]
    parameters: int  # trainable
    history: list[EpochScores]
    chosen: int  # an index into the history
    # From the network that had not trained on them, even when the weights are of a refit.
    validation_logits: Tensor
    temperature: float
    offset: float


def fit_fold(
    model: ModelSettings, reader: Reader, fold: Fold, *, task: Task, seed: int, label: str
) -> Fit:
    settings, offset, temperature = model.training, 0.0, 1.0
    if not task.classes:  # a score is learned in standard units, whatever its scale
        offset, temperature = (
            float(np.mean(fold.train.labels)),
            1 / float(np.std(fold.train.labels) or 1),
        )
        train, validation = (
            replace(part, labels=[(score - offset) * temperature for score in part.labels])
            for part in (fold.train, fold.validation)
        )
        fold = Fold(fold.number, train, validation)
    fitting = _Fitting(model, reader, task, seed)
    selection = fitting.fit(settings, fold.train, fold.validation, label)
    chosen = int(selection["chosen"])
    final = selection
    if settings.refit:
        everything = fold.train + fold.validation
        final = fitting.fit(_up_to(settings, chosen), everything, None, f"{label} refit")
    logits = torch.from_numpy(selection["validation_logits"])
    if settings.calibrate and task.classes:
        temperature = fit_temperature(logits, fold.validation.labels)
    weights, parameters = unpack("weights", final), int(final["parameters"])
    return Fit(weights, parameters, unpack_history(selection), chosen, logits, temperature, offset)


def _up_to(settings: Training, chosen: int) -> Training:
    """The same training, ending at the chosen epoch or penalty."""
    if isinstance(settings, LinearTraining):
        return settings.model_copy(update={"penalties": settings.penalties[: chosen + 1]})
    return settings.model_copy(update={"epochs": chosen + 1})


@dataclass(frozen=True)
class _Fitting:
    model: ModelSettings
    reader: Reader
    task: Task
    seed: int

    def fit(
        self, settings: Training, train: Examples, validation: Examples | None, label: str
    ) -> Arrays:
        """Fit from the start, unless the cache holds this very run."""
        name = self.model.network.pretrained_weights
        pretrained = find_weights(name) if name else None
        key = content_key(
            Code.of("train", self.model.network).fingerprints,
            [
                self.model.network,
                pretrained and hash_file(pretrained),
                self.task.outputs,
                self.seed,
            ],
            settings.model_dump(exclude={"calibrate", "refit"}),
            [self._content(examples) for examples in (train, validation) if examples],
        )
        cache, checkpoint = Cache("training"), Checkpoint(key)
        if result := cache.read(key):
            print(f"{label}: reused", flush=True)
            return result

        network = self._start(train, pretrained)
        if isinstance(network, LinearNetwork) and isinstance(settings, LinearTraining):
            history, chosen = fit_linear(
                network, self.reader, train, validation, settings, self.task
            )
            outcome = f"penalty {settings.penalties[chosen]:g}"
        else:
            assert isinstance(settings, GradientTraining)
            history, chosen = train_network(
                network,
                self.reader,
                train,
                validation,
                settings,
                task=self.task,
                seed=self.seed,
                checkpoint=checkpoint,
                label=label,
            )
            outcome = f"epoch {chosen + 1} of {len(history)}"
        result = pack("weights", network.state_dict()) | pack_history(history)
        result["chosen"] = np.array(chosen)
        result["parameters"] = np.array(sum(p.numel() for p in network.parameters()))
        if validation:
            baseline = self.model.person_baseline
            logits = score_examples(network, self.reader, validation, person_baseline=baseline)
            result["validation_logits"] = logits.cpu().numpy()
        cache.write(key, result)
        checkpoint.discard()
        print(f"{label}: kept {outcome}", flush=True)
        return result

    def _content(self, examples: Examples) -> list[object]:
        keys = [[source.keys[clip] for clip in examples.clips] for source in self.reader.sources]
        return [keys, examples.labels, examples.subjects]

    def _start(self, train: Examples, pretrained: Path | None) -> Network:
        torch.manual_seed(self.seed)
        shapes = self.reader.shapes(train.clips[0])
        network = build_network(self.model.network, shapes, self.task.outputs)
        if pretrained:
            try:
                network.load_pretrained(safetensors.torch.load_file(pretrained))
            except (RuntimeError, SafetensorError, KeyError) as error:
                raise UserError(
                    f"{pretrained} does not hold the weights of "
                    f"{self.model.network.pretrained_weights}. Replace or delete it."
                ) from error
        if isinstance(gaps := getattr(network, "gaps", None), GapFiller):
            gaps.fit(Batches(self.reader, train.clips, size=32))
        return network.to(self.reader.device)
