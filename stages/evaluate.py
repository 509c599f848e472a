"""Score one model on its validation and test clips."""

from engagement.evaluation.metrics import score_split
from engagement.evaluation.testing import predict_held_out
from engagement.project import paths
from engagement.project.stage import run_stage
from engagement.runtime.files import write_json
from engagement.runtime.torch_setup import set_up_torch
from engagement.storage.dataset import read_facts
from engagement.storage.tables import write_table
from engagement.training.saved import read_saved_model


def main(name: str) -> None:
    set_up_torch()
    model = read_saved_model(paths.MODELS / name)
    predictions = predict_held_out(name, model)
    splits = {split: predictions[predictions.split == split] for split in ("validation", "test")}
    scores = {
        split: score_split(rows, model.classes, ordered=model.ordered)
        for split, rows in splits.items()
    }
    metrics = {
        "preset": model.trained_on.preset,
        "synthetic": model.trained_on.synthetic,
        "parameters": model.parameters,
        "pretrained": model.network.reads == "features" or bool(model.network.pretrained_weights),
        "person_baseline": model.person_baseline,
        "clips_left_out": sum(read_facts().left_out.values()),
        **scores,
        "chosen": [{"fold": m.fold, "seed": m.seed, **m.chosen} for m in model.members],
    }
    confusion = splits["test"][["label", "predicted"]].rename(columns={"label": "actual"})
    write_table(paths.PREDICTIONS / f"{name}.csv", predictions)
    write_table(paths.CONFUSION / f"{name}.csv", confusion)
    write_json(paths.METRICS / f"{name}.json", metrics)
    test = scores["test"]
    print(
        f"evaluate@{name}: test accuracy {test['accuracy']:.3f} (majority "
        f"{test['majority_accuracy']:.3f}), macro-F1 {test['macro_f1']:.3f}"
        + (", on synthetic data" if model.trained_on.synthetic else "")
    )


if __name__ == "__main__":
    run_stage(main)
