"""RefEIP's facial affinity enhancement (FAE)."""

import torch
from torch import Tensor, nn


class FacialAffinity(nn.Module):
    """Adds a moving average of all faces' vectors to each of (batch, frames, width).

    Evaluation adds the stored average, so that a clip's score does not depend on its batch.
    """

    mean: Tensor
    initialised: Tensor

    def __init__(self, width: int, rate: float) -> None:
        super().__init__()
        self.rate_logit = nn.Parameter(torch.tensor(rate).logit())
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("initialised", torch.tensor(False))

    def forward(self, vectors: Tensor) -> Tensor:
        if not self.training:
            return vectors + self.mean
        batch_mean = vectors.mean((0, 1))
        # `where` rather than `if`, which would wait for the GPU.
        previous = torch.where(self.initialised, self.mean, batch_mean.detach())
        mean = previous + self.rate_logit.sigmoid() * (batch_mean - previous)
        self.store(mean)
        return vectors + mean

    def store(self, mean: Tensor) -> None:
        self.mean.copy_(mean.detach())
        self.initialised.fill_(True)
