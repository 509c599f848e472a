"""A model in params.yaml: its streams, its network and how that is trained."""

from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
)

from engagement.models.network import AnyNetwork
from engagement.runtime.settings import Settings, capped

Selection = Literal["accuracy", "macro_f1", "auc", "loss"]


class Training(Settings):
    """What applies to every model."""

    loss: Literal["cross_entropy", "squared_error", "ordinal"] = "cross_entropy"
    class_weights: bool = False
    augmented: bool = True
    select_by: Selection = "accuracy"
    refit: bool = False
    calibrate: bool = True


class GradientTraining(Training):
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.01
    momentum: float = Field(0.9, ge=0, lt=1)
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 40
    patience: PositiveInt | None = None
    balanced_sampling: bool = False
    warmup_steps: NonNegativeInt = 0
    max_gradient_norm: PositiveFloat | None = None


class LinearTraining(Training):
    select_by: Selection = "loss"
    penalties: list[PositiveFloat] = Field([100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01], min_length=1)
    person_baseline: bool = False


class ModelSettings(Settings):
    streams: list[str] = Field(min_length=1)
    network: AnyNetwork
    target: str | None = None  # by default, dataset.target
    training: SerializeAsAny[Training] = Field({}, validate_default=True)

    @field_validator("training", mode="plain")
    @classmethod
    def _suit_the_network(cls, given: Any, info: ValidationInfo) -> Training:
        if "network" not in info.data:
            return Training()  # the network's own error is the one to report
        is_linear = info.data["network"].is_linear
        head = getattr(info.data["network"], "temporal", None)
        if head and isinstance(given, dict) and given.get("optimizer", "adamw") == "adamw":
            given = head.adamw_defaults | given
        return (LinearTraining if is_linear else GradientTraining).model_validate(given)

    @property
    def person_baseline(self) -> bool:
        return isinstance(self.training, LinearTraining) and self.training.person_baseline

    def with_at_most(self, epochs: int | None) -> ModelSettings:
        if not isinstance(self.training, GradientTraining):
            return self
        training = self.training.model_copy(update={"epochs": capped(self.training.epochs, epochs)})
        return self.model_copy(update={"training": training})
