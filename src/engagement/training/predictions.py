"""A trained network's answers as a table."""

import pandas as pd
from torch import Tensor

from engagement.training.examples import Examples
from engagement.training.saved import Member


def probability_table(
    member: Member, examples: Examples, logits: Tensor, classes: list[str]
) -> pd.DataFrame:
    """A row per clip: fold, seed, clip_id, predicted, and `p_<class>` for each class."""
    probabilities = (logits.double() / member.temperature).softmax(1).cpu().numpy()
    columns = {f"p_{name}": probabilities[:, n].round(6) for n, name in enumerate(classes)}
    return pd.DataFrame(
        {
            "fold": member.fold,
            "seed": member.seed,
            "clip_id": [clip.clip_id for clip in examples.clips],
            "predicted": [classes[index] for index in probabilities.argmax(1)],
            **columns,
        }
    )
