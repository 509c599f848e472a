"""Predicting each fold's test clips, once, with the networks that training chose."""

from pathlib import Path

import pandas as pd

from engagement.models.saved import SavedModel, load_network
from engagement.training.examples import Reader, examples_of
from engagement.training.model import answer_table
from engagement.training.scoring import score_examples


def predict_tests(
    folder: Path, model: SavedModel, reader: Reader, tests: pd.DataFrame
) -> pd.DataFrame:
    """A row for each seed and each row of `tests`, which has fold, clip_id, subject and label."""
    answers = []
    for member in model.members:
        network = load_network(folder, model, member, reader.device)
        examples = examples_of(tests[tests.fold == member.fold], model.task)
        logits = score_examples(network, reader, examples, person_baseline=model.person_baseline)
        answers.append(answer_table(member, examples, logits, model.task))
    return pd.concat(answers)
