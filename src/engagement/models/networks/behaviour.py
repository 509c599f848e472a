"""A linear model for each group of behaviour's statistics, with their logits averaged."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor

from engagement.faces.landmarks.columns import BLENDSHAPES, GAZE, LANDMARKS, POSE, POSITION
from engagement.models.gaps import STATISTICS, deviation
from engagement.models.linear import LinearNetwork, Signal, signals_of
from engagement.models.network import NETWORKS, NetworkSettings, Shape, Shapes
from engagement.models.networks.behaviour_words import words_for

EXPRESSIONS, EYES = BLENDSHAPES[1:], (*GAZE, "eye_closure")
# The floors are below the measuring noise, and keep a frozen picture's logarithm finite.
FLOOR, FLOOR_DEG = 1e-3, 0.05

# Each maps columns (batch, frames, n) to (batch, n).
KINDS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda values: values.nanmean(1),
    "size": lambda values: values.abs().nanmean(1),
    "root": lambda values: values.sqrt().nanmean(1),
    "spread": lambda values: (deviation(values, 1) + FLOOR).log(),
    "root_spread": lambda values: (deviation(values.sqrt(), 1) + FLOOR).log(),
    "speed": lambda values: (values.nanmean(1) + FLOOR).log(),
    "spread_deg": lambda values: (deviation(values, 1) + FLOOR_DEG).log(),
    "speed_deg": lambda values: (values.nanmean(1) + FLOOR_DEG).log(),
}


def _per_s(names: Sequence[str]) -> list[str]:
    return [f"{name}_per_s" for name in names]


# The share of frames with a face is left out: it tells more of the recording than of the person.
GROUPS: dict[str, dict[str, Sequence[str]]] = {
    "expression": {"root": EXPRESSIONS},
    "expression_movement": {"root_spread": EXPRESSIONS, "speed": _per_s(EXPRESSIONS)},
    "attention": {
        "mean": (*POSE, *EYES, *POSITION, "eyes_shut", "looking_away", "blinks_per_s"),
        "size": ("yaw_deg", "roll_deg", "gaze_x"),
        "spread": EYES,
        "speed": _per_s(EYES),
    },
    "head_movement": {
        "spread_deg": POSE,
        "speed_deg": _per_s(POSE),
        "spread": POSITION,
        "speed": _per_s(POSITION),
    },
    "shape": {"mean": LANDMARKS},
    "shape_movement": {"spread": LANDMARKS},
}


class BehaviourNetworkSettings(NetworkSettings):
    is_linear: ClassVar = True


@NETWORKS.register("behaviour", BehaviourNetworkSettings)
class BehaviourNetwork(LinearNetwork):
    """Any other stream, such as a backbone's or a table's, is a group of means and deviations."""

    def __init__(self, settings: BehaviourNetworkSettings, shapes: Shapes, classes: int) -> None:
        # For each stream: a function, and the places of the columns that it takes.
        plans: list[list[tuple[Callable[[Tensor], Tensor], list[int] | slice]]] = []
        groups = []
        for shape in shapes:
            if not _is_behaviour(shape):
                plans.append([(STATISTICS[name], slice(None)) for name in ("mean", "std")])
                groups.append(signals_of(shape, "mean") + signals_of(shape, "std"))
                continue
            place = {name: number for number, name in enumerate(shape.columns or [])}
            parts = [part for group in GROUPS.values() for part in group.items()]
            plans.append([(KINDS[kind], [place[name] for name in names]) for kind, names in parts])
            groups += [
                [Signal(*words_for(name, kind)) for kind, names in group.items() for name in names]
                for group in GROUPS.values()
            ]
        super().__init__(groups, classes)
        self._plans = plans

    def penalty_scale(self, statistics: int, clips: int) -> float:
        """So that one penalty suits small and large groups, and small and large datasets."""
        return statistics / clips

    def summarise(self, *streams: Tensor) -> Tensor:
        pairs = zip(streams, self._plans, strict=True)
        return torch.cat([take(s[..., places]) for s, plan in pairs for take, places in plan], 1)


def _is_behaviour(shape: Shape) -> bool:
    return {"blinks_per_s", *LANDMARKS} <= set(shape.columns or [])
