"""What every reader returns: the clips that a dataset names, before any video is opened."""

from dataclasses import dataclass, field

from engagement.runtime.registry import PartSettings, Registry


@dataclass(frozen=True)
class Entry:
    """One row of a label table, or one video in a class folder."""

    name: str  # as the dataset writes it
    source: str  # where it does so, for messages: "labels.csv, line 7"
    path: str | None  # relative to the root; None when there is no such video
    label: str  # "" when there is none
    subject: str = ""
    split: str = ""
    table: str = ""  # the label file that lists it, relative to the root
    interval_s: tuple[float, float] | None = None  # the start and the exclusive end
    cut_from_s: tuple[float, float] | None = None  # the range to which the file is said to be cut
    rater: str = ""
    box: tuple[int, ...] | None = None  # around the person who is meant: left, top, right, bottom
    others: dict[str, str] = field(default_factory=dict, hash=False)  # other targets' labels
    groups: dict[str, str] = field(default_factory=dict, hash=False)  # by each of dataset.groups

    @property
    def title(self) -> str:
        """Its name in the audit."""
        interval = " from {:.10g} to {:.10g} s".format(*self.interval_s) if self.interval_s else ""
        place = " at {}, {}".format(*self.box) if self.box else ""
        return (self.path or self.name) + interval + place


@dataclass(frozen=True)
class Listing:
    format: str
    clips: list[Entry]
    notes: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)  # the labels in order, if the format fixes them
    official: bool = False  # the label files are those of DAiSEE's release


class ReaderSettings(PartSettings):
    """A reader's own options, given in `dataset.format` beside its name."""


# A reader is called with (settings, tree, dataset).
READERS = Registry[Listing]("reader", "engagement.datasets.readers", ReaderSettings)
