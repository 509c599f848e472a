"""Predicting each fold's test clips, once, with the networks that training chose."""

import pandas as pd

from engagement.project import paths
from engagement.storage.dataset import read_labelled_folds
from engagement.storage.store import Clip
from engagement.storage.tables import read_table
from engagement.training.folds import examples_of
from engagement.training.loading import load_network
from engagement.training.predictions import probability_table
from engagement.training.saved import SavedModel
from engagement.training.scoring import score_examples
from engagement.training.sources import open_reader


def predict_held_out(name: str, model: SavedModel) -> pd.DataFrame:
    """A row for each fold, seed and validation or test clip, with its label and answers."""
    table = read_labelled_folds()
    tests = table[table.split == "test"]
    reader = open_reader(list(model.streams), set(map(Clip, tests.clip_id)))
    answers = [read_table(paths.VALIDATION / f"{name}.csv", numbers="fold|seed|p_.*")]
    for member in model.members:
        network = load_network(paths.MODELS / name, model, member, reader.device)
        examples = examples_of(tests[tests.fold == member.fold], model.classes)
        logits = score_examples(network, reader, examples, person_baseline=model.person_baseline)
        answers.append(probability_table(member, examples, logits, model.classes))

    # The baseline may know no more than the model does, so it takes the training majority.
    training = table[table.split == "train"].groupby("fold").label
    table["majority"] = table.fold.map(training.agg(lambda labels: labels.mode()[0]))
    return table.merge(pd.concat(answers), on=["fold", "clip_id"])
