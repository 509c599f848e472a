"""A recording's windows, summed up for each person and for the class."""

import pandas as pd

from engagement.models.saved import SavedModel

CLASS = "class"


def answer_columns(model: SavedModel) -> list[str]:
    return [f"p_{name}" for name in model.classes] or ["score"]


def summarise(windows: pd.DataFrame, model: SavedModel) -> pd.DataFrame:
    """A row for each person, and one for the class if there are several.

    `present` and `still` are shares of the recording's windows. The other columns are means over
    the windows with an answer, in which the class counts everyone who is present equally.
    """
    count, columns = windows.start_s.nunique(), answer_columns(model)
    people = windows.assign(present=windows.status == "ok", still=windows.status == "still")
    people = people.groupby("person")
    table = people.agg(from_s=("start_s", "min"), to_s=("end_s", "max"))
    table = table.join(people[["present", "still"]].sum() / count).join(people[columns].mean())
    if (table.present > 0).sum() > 1:
        together = class_mean(windows, model)
        whole = {"from_s": table.from_s.min(), "to_s": table.to_s.max(), "still": 0.0}
        means = {"present": (together.present > 0).mean(), **together[columns].mean()}
        table = pd.concat([table, pd.DataFrame([whole | means], [CLASS])])
    if model.classes:
        likeliest = table[columns].dropna().idxmax(axis=1).astype("str")
        table.insert(4, "label", likeliest.str.removeprefix("p_"))
    return table.round(3).rename_axis("person").reset_index()


def class_mean(windows: pd.DataFrame, model: SavedModel) -> pd.DataFrame:
    """For each window: start_s, end_s, the mean answer of those present, and how many they are."""
    together = windows.assign(present=windows.status == "ok").groupby(["start_s", "end_s"])
    return together[answer_columns(model)].mean().join(together.present.sum()).reset_index()
