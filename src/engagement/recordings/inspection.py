"""A picture of what the pipeline would see in a video."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from engagement.datasets.sources.hashes import hash_content
from engagement.faces.person import Person
from engagement.faces.track import FaceTrack
from engagement.recordings.attendance import Attendance
from engagement.recordings.files import prepare_output, printable_path, video_mark
from engagement.recordings.overlay import PLAIN, UNLABELLED, draw_box
from engagement.recordings.pictures import save_sheet, shown_frames
from engagement.streams.augmentation import AugmentSettings, draw_recipe
from engagement.streams.effects import Recipe
from engagement.streams.stream import Stream, View
from engagement.video.footage import Footage

FILLED, SCENE = (255, 60, 0), (60, 160, 255)
MAX_ROWS = 60  # of people's streams; the first row shows everyone

Rows = dict[str, list[np.ndarray]]


def draw_streams(
    video: Path,
    out: Path,
    streams: dict[str, Stream],
    augment: AugmentSettings,
    copied: Collection[str],
    weights: Path | None = None,
) -> None:
    """`copied` names the streams whose augmented copies a model trains on."""
    prepare_output(out, (".png",), video_mark(video))
    footage = Footage(video)
    timeline, sha256, attendance = footage.timeline, hash_content(video), Attendance.of(footage)
    attendance.warn_of_faces(footage)
    numbers, living = attendance.numbers(), attendance.living
    people = {key: attendance.person(key) for key in numbers}
    kinds = dict.fromkeys(augment.kinds if copied else [])
    recipes = [draw_recipe(kind, sha256, augment) for kind in kinds]
    rows: Rows = {}
    if len(people) > 1:
        rows["everyone"] = _everyone(footage, people, numbers, living)
    followed = [key for key in numbers if key in living] or list(numbers)[:1]
    for name, stream in streams.items():
        held = next(footage.holding([stream.sample(footage)]))
        for key in followed[: max(MAX_ROWS // len(streams), 1)]:
            who = f"person {numbers[key]}\n" * (len(people) > 1)
            copies = recipes if key == followed[0] and name in copied else []
            own = _rows_of(stream, held, people[key], copies, weights, with_frames=not who)
            rows |= {f"{who}{name}{caption}": pictures for caption, pictures in own.items()}
    legend = "Green boxes were found, red ones filled in."
    if len(people) > 1:
        legend = (
            f"People: {len(living)}. Green boxes are faces, blue ones scenes, grey ones pictures."
        )
    title = (
        f"{printable_path(video.name)}: {len(timeline.times_s)} frames over "
        f"{timeline.times_s[-1]:.1f} s. {legend}"
    ) + f"\nAugmented copies, from the left: {', '.join(kinds)}" * bool(kinds)
    copies_last = dict(sorted(rows.items(), key=lambda row: row[0].endswith("augmented")))
    save_sheet(out, video, title, copies_last, wide=["everyone"])


def _everyone(
    footage: Footage, people: dict[int, Person], numbers: dict[int, int], living: list[int]
) -> list[np.ndarray]:
    looks_s = next(iter(people.values())).times_s
    looks = shown_frames(len(looks_s))
    looks = looks[1::2] if len(looks) > 4 else looks  # fewer, and so larger
    pictures = [frame.copy() for frame in footage.frames(looks_s[looks])]
    for picture, look in zip(pictures, looks, strict=True):
        for key, person in people.items():
            if person.is_seen[look]:
                if person.scene.any() and key in living:
                    draw_box(picture, person.scene, SCENE)
                colour = PLAIN if key in living else UNLABELLED
                draw_box(picture, person.boxes[look], colour, str(numbers[key]))
    return pictures


def _rows_of(
    stream: Stream,
    footage: Footage,
    person: Person,
    recipes: Sequence[Recipe],
    weights: Path | None,
    *,
    with_frames: bool,
) -> Rows:
    """One person in one stream, by the ends of the rows' captions."""
    times_s, shown = stream.sample(footage), shown_frames(stream.frames)
    rows, count = {}, ""
    if track := stream.follow(footage, times_s, person):
        count = f": a face in\n{track.found.sum()} of {stream.frames} frames"
        track = FaceTrack(track.boxes[shown], track.found[shown])
        if with_frames:
            rows[count] = [frame.copy() for frame in footage.frames(times_s[shown])]
            for frame, box, found in zip(rows[count], track.boxes, track.found, strict=True):
                draw_box(frame, box, PLAIN if found else FILLED)
    views = (View(stream, footage, times_s[shown], track, r).of(person) for r in (None, *recipes))
    original, *copies = views
    drawn = stream.encoder.illustrate(original, weights)
    if not drawn:
        rows[f"\n{stream.size} px" if with_frames else count] = list(original.pictures())
    rows |= {f"{':' if with_frames else count}\n{caption}": own for caption, own in drawn.items()}
    if copies:
        rows[",\naugmented"] = [next(copy.pictures()) for copy in copies]
    return rows
