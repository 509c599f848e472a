"""The clips that are left out, and whether too many are lost."""

from engagement.datasets.audit import LeftOut
from engagement.datasets.labelling.consensus import Verdict
from engagement.datasets.listing import Entry
from engagement.datasets.names import some
from engagement.datasets.settings import DatasetSettings
from engagement.datasets.tree import Tree
from engagement.runtime.errors import UserError


def unlisted(rows: list[Entry], tree: Tree) -> list[LeftOut]:
    """The sources that no labelled row names."""
    labelled = {row.path for row in rows}
    rename = "has a name that is not UTF-8; rename it"
    return [
        LeftOut(clip=video, reason="unlabelled", detail="has no label")
        for video in tree.videos
        if video not in labelled
    ] + [LeftOut(clip=name, reason="misnamed", detail=rename) for name in tree.misnamed]


def missing(clip: Entry, dropped: str) -> LeftOut:
    """For a clip without a source. `dropped` is its label, if that is among drop_labels."""
    if dropped:
        return without_label(clip, Verdict("", {}, dropped))
    return LeftOut(clip=clip.title, reason="missing", detail=f"has no video ({clip.source})")


def without_label(clip: Entry, verdict: Verdict) -> LeftOut:
    if verdict.dropped:
        return LeftOut(clip=clip.title, reason="dropped", detail=f"is labelled {verdict.dropped}")
    said = [f"{rater} {label}".strip() for rater, label in sorted(verdict.ratings.items())]
    detail = f"has no consensus ({some(said) or 'no label covers enough of it'})"
    return LeftOut(clip=clip.title, reason="disputed", detail=detail)


def check_losses(left_out: list[LeftOut], usable: int, dataset: DatasetSettings, tree: Tree) -> int:
    """The number of missing and damaged clips, if it is within the limit."""
    lost = [f"{out.clip} {out.detail}" for out in left_out if out.reason in ("missing", "damaged")]
    total = usable + len(lost)
    if lost and len(lost) / total > dataset.max_left_out:
        names = some(lost, 20, "\n  ")
        raise tree.not_found(
            f"{len(lost):,} of {total:,} labelled clips ({len(lost) / total:.1%}) are missing or "
            f"damaged, and dataset.max_left_out allows {dataset.max_left_out:.1%}:\n  {names}\n"
            "Restore them or correct their names, or raise dataset.max_left_out to go on without "
            "them; the audit then names them all."
        )
    if not usable and (disputed := [out for out in left_out if out.reason == "disputed"]):
        raise UserError(
            f"No clip has a consensus: {disputed[0].clip}, for one, {disputed[0].detail}. Check "
            "dataset.consensus, dataset.min_raters and dataset.window_s."
        )
    return len(lost)
