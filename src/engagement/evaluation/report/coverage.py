"""How often a face was found. A detector that fails on some people biases all that follows."""

import pandas as pd

COLUMNS = ["stream", "by", "group", "clips", "face_rate"]


def face_coverage(stream: str, rates: pd.Series, clips: pd.DataFrame) -> pd.DataFrame:
    """The mean of `rates`, which is by clip ID, for each split, label and subject in `clips`."""
    rates = clips.clip_id.map(rates)
    groupings = {"split": clips.split, "class": clips.label, "subject": clips.subject}
    rows = [
        (stream, by, group, len(values), round(values.mean(), 4))
        for by, groups in groupings.items()
        for group, values in rates.groupby(groups.to_numpy())
        if group
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def describe_coverage(coverage: pd.DataFrame, lowest: int = 6) -> str:
    """A line for each stream and grouping, the lowest rates first."""
    lines = []
    for (stream, by), rows in coverage.groupby(["stream", "by"], sort=False):
        shown = rows.nsmallest(lowest, "face_rate").itertuples()
        rates = ", ".join(f"{row.group} {row.face_rate:.0%}" for row in shown)
        more = f", and {len(rows) - lowest} no lower" if len(rows) > lowest else ""
        lines.append(f"{stream}: frames with a face by {by}: {rates}{more}")
    return "\n".join(lines)
