"""A recording's windows, summed up for each person and for the class.

An answer counts by the share of its window in which the person was seen. So two people who take
turns within a window count as one, and a glimpse counts for little.
"""

import pandas as pd

from engagement.models.saved import SavedModel

CLASS = "class"


def answer_columns(model: SavedModel) -> list[str]:
    return [f"p_{name}" for name in model.classes] or ["score"]


def summarise(windows: pd.DataFrame, model: SavedModel) -> pd.DataFrame:
    """A row for each person, and one for the class if there are several.

    A person's `present` and `still` are shares of the recording. The class's `present` is the mean
    number of people. The other columns are mean answers.
    """
    count, columns = windows.start_s.nunique(), answer_columns(model)
    people = windows.assign(still=windows.status == "still").groupby("person")
    table = people.agg(from_s=("start_s", "min"), to_s=("end_s", "max"), still=("still", "sum"))
    table = table.join(_weighted(windows, ["person"], columns))
    table[["present", "still"]] /= count
    if (table.present > 0).sum() > 1:
        means = class_mean(windows, model)[["present", *columns]].mean()
        whole = {"from_s": table.from_s.min(), "to_s": table.to_s.max(), "still": 0.0, **means}
        table = pd.concat([table, pd.DataFrame([whole], [CLASS])])
    table = table[["from_s", "to_s", "present", "still", *columns]]
    if model.classes:
        likeliest = table[columns].dropna().idxmax(axis=1).astype("str")
        table.insert(4, "label", likeliest.str.removeprefix("p_"))
    return table.round(3).rename_axis("person").reset_index()


def class_mean(windows: pd.DataFrame, model: SavedModel) -> pd.DataFrame:
    """For each window: start_s, end_s, the mean number `present`, and their mean answer."""
    return _weighted(windows, ["start_s", "end_s"], answer_columns(model)).reset_index()


def _weighted(windows: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    weights = windows.face_rate.where(windows.status == "ok", 0)
    parts = windows[columns].mul(weights, axis=0).assign(present=weights)
    sums = parts.groupby([windows[name] for name in by]).sum()
    return sums[columns].div(sums.present, axis=0).join(sums.present)
