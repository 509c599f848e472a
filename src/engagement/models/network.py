"""What training, evaluation and prediction may ask of any network."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from engagement.models.batch_norm import recompute_batch_norms
from engagement.models.temporal.base import TemporalNetwork


class Network(nn.Module):
    """Maps one tensor per stream to logits (batch, classes).

    A feature stream is float32 (batch, frames, width). A pixel network takes a single stream,
    uint8 RGB (batch, frames, size, size, 3), and normalises it itself.
    """

    def forward(self, *streams: Tensor) -> Tensor:
        raise NotImplementedError

    def load_pretrained(self, state: dict[str, Tensor]) -> None:
        """Take all but the classifier from the weights that `pretrained_weights` names."""
        raise ValueError(f"{type(self).__name__} has no published weights to start from")

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """The parameters that weight decay must leave alone."""
        return []

    def gradcam_layer(self) -> nn.Module | None:
        """The module that outputs the last map (batch * frames, 512, height, width), if any."""
        return None

    def merge_kernels(self) -> None:
        """Take the export form: the same scores in evaluation, from a different state dict."""
        for module in list(self.modules()):
            if isinstance(module, TemporalNetwork):
                module.merge_kernels()

    def recompute_statistics(self, batches: Iterable[Sequence[Tensor]]) -> None:
        """Replace every running average by its value over `batches` under the present weights.

        Each batch holds the arguments of `forward`. They are read once, or not at all by a
        network that keeps no averages.
        """
        recompute_batch_norms(self, batches)


def load_without(module: nn.Module, state: dict[str, Tensor], *unused: str) -> None:
    """Load `state` strictly, apart from the entries under the `unused` top-level names."""
    module.load_state_dict(
        {key: value for key, value in state.items() if key.partition(".")[0] not in unused}
    )
