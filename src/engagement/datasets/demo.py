"""A small synthetic dataset in DAiSEE's layout, animated from one public-domain portrait.

The portrait is the US Navy's photograph of Grace Hopper, from matplotlib's sample data.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib import cbook

from engagement.datasets.settings import DemoSettings

_WIDTH, _HEIGHT = 320, 240
# Places in the 512×600 portrait, as (x, y).
_FACE = (264, 222)
_EYES = ((224, 192), (304, 190))
_HEAD_AND_SHOULDERS = (
    (262, 14), (340, 36), (378, 100), (362, 160), (372, 225), (345, 290), (340, 345),
    (470, 400), (511, 480), (511, 599), (20, 599), (40, 430), (180, 350), (180, 295),
    (155, 225), (160, 160), (146, 100), (185, 36),
)  # fmt: skip
_SCALE = 0.42

# The engagement level of each clip, by split and subject. Levels 0 and 1 are rare, as in DAiSEE.
_LEVELS: dict[str, dict[str, tuple[int, ...]]] = {
    "Train": {
        "900001": (0, 2, 2, 2, 3, 3, 3),
        "900002": (1, 2, 2, 2, 3, 3, 3),
        "900003": (1, 2, 2, 2, 3, 3),
        "900004": (2, 2, 2, 3, 3, 3),
    },
    "Validation": {"900005": (0, 1, 2, 3), "900006": (1, 2, 2, 3)},
    "Test": {"900007": (0, 2, 3, 3), "900008": (1, 2, 2, 3)},
}
_LABELS_HEADER = "ClipID,Boredom,Engagement,Confusion,Frustration "  # DAiSEE's ends in a space.

# Encoders are held to their portable code, so that the bytes do not depend on the processor.
_ENCODER_BY_SUFFIX = {
    ".avi": ("mpeg4", {"qmin": "3", "qmax": "3", "flags": "+bitexact", "idct": "simple"}),
    ".mp4": ("libx264", {"preset": "ultrafast", "crf": "23", "x264-params": "cpu-independent=1"}),
}


@dataclass(frozen=True)
class _Behaviour:
    zoom: float
    slump_px: float
    tilt_degrees: float
    sway_px: float
    nod_px: float
    eyes_shut: float
    """Share of the time."""


_BEHAVIOUR_BY_LEVEL = (
    _Behaviour(zoom=0.8, slump_px=40, tilt_degrees=10, sway_px=2, nod_px=0, eyes_shut=1),  # Dozes.
    _Behaviour(zoom=0.88, slump_px=18, tilt_degrees=6, sway_px=45, nod_px=0, eyes_shut=0.3),
    _Behaviour(zoom=1, slump_px=0, tilt_degrees=1, sway_px=6, nod_px=0, eyes_shut=0.1),
    _Behaviour(zoom=1.25, slump_px=-4, tilt_degrees=0, sway_px=1, nod_px=6, eyes_shut=0),
)


@dataclass(frozen=True)
class _Subject:
    """Pictures are uint8; the first three have the scaled portrait's size."""

    eyes_open: np.ndarray
    eyes_shut: np.ndarray
    outline: np.ndarray
    room: np.ndarray
    face_xy: np.ndarray


def render_demo(folder: Path, settings: DemoSettings) -> None:
    """Write the clips, the label files and a marker that says the data is synthetic."""
    rng = np.random.default_rng(settings.seed)
    portrait_file = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    portrait = cv2.imdecode(np.fromfile(str(portrait_file), np.uint8), cv2.IMREAD_COLOR_RGB)
    (folder / "Labels").mkdir(parents=True, exist_ok=True)
    all_rows = []
    for split, subjects in _LEVELS.items():
        rows: list[str] = []
        for subject_id, levels in subjects.items():
            subject = _draw_subject(np.asarray(portrait), rng)
            suffix = ".mp4" if int(subject_id) % 2 else ".avi"
            for number, level in enumerate(levels, start=1):
                stem = f"{subject_id}{number:04}"
                path = folder / "DataSet" / split / subject_id / stem / f"{stem}{suffix}"
                _encode(path, _act(subject, _BEHAVIOUR_BY_LEVEL[level], settings, rng), settings)
                # Boredom mirrors engagement. The other two only complete the format.
                rows.append(f"{path.name},{3 - level},{level},{len(rows) % 4},{len(rows) // 2 % 4}")
        _write_labels(folder / "Labels" / f"{split}Labels.csv", rows)
        all_rows += rows
    _write_labels(folder / "Labels" / "AllLabels.csv", all_rows)
    (folder / "SYNTHETIC.txt").write_bytes(
        b"These clips are animated from one portrait, so scores on them say nothing about people.\n"
    )


def _write_labels(path: Path, rows: list[str]) -> None:
    path.write_text("\n".join([_LABELS_HEADER, *rows, ""]), newline="\n")


def _draw_subject(portrait: np.ndarray, rng: np.random.Generator) -> _Subject:
    """The portrait with its own build, colouring and room."""
    eyes_shut = portrait.copy()
    for x, y in _EYES:
        lid = (portrait[y + 22 : y + 32, x - 8 : x + 8].mean(axis=(0, 1)) * 0.75).tolist()
        cv2.ellipse(eyes_shut, (x, y), (19, 10), 0, 0, 360, lid, cv2.FILLED)
        cv2.ellipse(eyes_shut, (x, y), (18, 6), 0, 0, 180, (50, 30, 25), 3)
    outline: np.ndarray = np.zeros(portrait.shape[:2], np.uint8)
    cv2.fillPoly(outline, [np.array(_HEAD_AND_SHOULDERS)], (255,))

    scale_xy = _SCALE * np.array([rng.uniform(0.9, 1.12), 1])
    size = np.round(scale_xy * portrait.shape[1::-1]).astype(int).tolist()
    tint = np.diag(rng.uniform(0.75, 1.1) * rng.uniform(0.88, 1.12, 3))
    open_small, shut_small, outline = (
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        for picture in (cv2.transform(portrait, tint), cv2.transform(eyes_shut, tint), outline)
    )

    room = np.full((_HEIGHT, _WIDTH, 3), rng.integers(110, 220, 3), np.uint8)
    for _ in range(4):  # Furniture.
        x, y = rng.integers(0, (_WIDTH, _HEIGHT)).tolist()
        room[y : y + 90, x : x + 50] = rng.integers(50, 240, 3)
    return _Subject(open_small, shut_small, outline, room, face_xy=scale_xy * _FACE)


def _act(
    subject: _Subject, behaviour: _Behaviour, settings: DemoSettings, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The frames of one clip, uint8 (height, width, 3), RGB."""
    seat_xy = np.array([_WIDTH / 2, 105 + behaviour.slump_px]) + rng.uniform(-1, 1, 2) * (18, 5)
    zoom = behaviour.zoom * rng.uniform(0.96, 1.04)
    side, phase, rate_hz = rng.choice((-1, 1)), rng.uniform(), rng.uniform(0.4, 0.7)
    for frame in range(round(settings.duration_s * settings.fps)):
        turns = phase + rate_hz * frame / settings.fps
        sway, nod = np.sin(2 * np.pi * turns), np.sin(6 * np.pi * turns)
        tilt = behaviour.tilt_degrees * side * (0.8 + 0.2 * sway)
        move = cv2.getRotationMatrix2D(subject.face_xy.tolist(), tilt, zoom)
        move[:, 2] += seat_xy - subject.face_xy + (behaviour.sway_px * sway, behaviour.nod_px * nod)
        pose = subject.eyes_shut if turns % 1 < behaviour.eyes_shut else subject.eyes_open
        person = cv2.warpAffine(pose, move, (_WIDTH, _HEIGHT))
        outline = cv2.warpAffine(subject.outline, move, (_WIDTH, _HEIGHT), flags=cv2.INTER_NEAREST)
        yield cv2.copyTo(person, outline, subject.room.copy())


def _encode(path: Path, frames: Iterable[np.ndarray], settings: DemoSettings) -> None:
    codec, options = _ENCODER_BY_SUFFIX[path.suffix]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, settings.fps, options, width=_WIDTH, height=_HEIGHT)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.thread_count = 1
        for picture in frames:
            planes: np.ndarray = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode(None))
