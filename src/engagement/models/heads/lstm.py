"""An LSTM, read at its last state or through global attention (GA)."""

from pydantic import PositiveInt
from torch import Tensor, nn

from engagement.models.head import HEADS, Head, HeadSettings, Probability


class LstmSettings(HeadSettings):
    hidden: PositiveInt = 1024
    layers: PositiveInt = 1
    dropout: Probability = 0.1
    global_attention: bool = False


@HEADS.register("lstm", LstmSettings)
class Lstm(Head):
    def __init__(self, settings: LstmSettings, frames: int, inputs: int) -> None:
        super().__init__(settings.hidden)
        self.global_attention = settings.global_attention
        self.layers = nn.ModuleList(
            nn.LSTM(width, settings.hidden, batch_first=True)
            for width in [inputs] + [settings.hidden] * (settings.layers - 1)
        )
        # nn.LSTM's own dropout acts only between layers, so with one layer it does nothing.
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, sequence: Tensor) -> Tensor:
        states = sequence
        for depth, layer in enumerate(self.layers):
            states = layer(self.dropout(states) if depth else states)[0]
        summary = states[:, -1]
        if self.global_attention:
            weights = (states @ summary[:, :, None]).softmax(1)
            summary = (weights * states).sum(1)
        return self.dropout(summary)
