"""Drawing people's boxes and captions on frames, and writing a copy of a video with them."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from engagement.datasets.lettering import Lettering
from engagement.faces.person import Person, State
from engagement.models.saved import SavedModel
from engagement.recordings.files import video_mark
from engagement.recordings.pictures import class_colours
from engagement.runtime.files import make_private_folder, replace_file
from engagement.runtime.progress import show_progress
from engagement.video.footage import Footage

Colour = tuple[int, ...]
PLAIN, UNLABELLED = (0, 200, 90), (150, 150, 150)
TIME_BASE = Fraction(1, 90_000)
# In fragments, the file's description comes first, where a later run looks for its mark.
ENCODING = {"preset": "veryfast", "bf": "0"}  # B-frames would start the copy late
MP4_FLAGS = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}


def draw_box(picture: np.ndarray, box: np.ndarray, colour: Colour, caption: str = "") -> None:
    """In place, on a uint8 (height, width, 3) RGB picture. The caption goes above the box."""
    left, top, right, bottom = map(round, box.tolist())
    height, width = picture.shape[:2]
    cv2.rectangle(picture, (left, top), (right, bottom), colour, max(round(width / 400), 1))
    if caption:
        text_px = round(np.clip((bottom - top) / 5, max(height / 50, 10), max(height / 20, 10)))
        plate = _plate(caption, colour, text_px)[:height, :width]
        y = np.clip(top - len(plate), 0, height - len(plate))
        x = np.clip(left, 0, width - plate.shape[1])
        picture[y : y + len(plate), x : x + plate.shape[1]] = plate


def save_annotated(
    path: Path,
    footage: Footage,
    windows: pd.DataFrame,
    model: SavedModel,
    people: Mapping[int, Person],
) -> None:
    """An MP4 file without sound. `people` are by their numbers in `windows`."""
    times_s, display = footage.timeline.times_s, footage.timeline.display
    marks = []
    for number, rows in windows.groupby("person"):
        person = people[number]
        middles_s = ((rows.start_s + rows.end_s) / 2).to_numpy()
        nearest = np.searchsorted((middles_s[1:] + middles_s[:-1]) / 2, times_s)
        guide, is_frozen = person.guide(times_s), person.in_state(State.FROZEN, times_s)
        is_shown = guide.possible | (is_frozen & ~person.in_state(State.REPLACED, times_s))
        captions = [_caption(row, model) for _, row in rows.iterrows()]
        if person.is_seen.any():
            marks.append((is_shown, guide.boxes + person.offset, nearest, captions))
    make_private_folder(path.parent, "*-annotated*.mp4")
    with (
        replace_file(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", container_options=MP4_FLAGS) as container,
        show_progress(path.name, len(times_s)) as advance,
    ):
        container.metadata["comment"] = video_mark(footage.video)
        width, height = (max(side // 2 * 2, 2) for side in (display.width, display.height))
        rate = max(round((len(times_s) - 1) / max(times_s[-1], 1e-3)), 1)
        stream = container.add_stream("libx264", rate, ENCODING)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.time_base = width, height, TIME_BASE
        tick = -1
        for number, (time_s, frame) in enumerate(
            zip(times_s, footage.frames(times_s), strict=True)
        ):
            picture = frame[:height, :width].copy()
            for is_shown, boxes, nearest, captions in marks:
                if is_shown[number]:
                    draw_box(picture, boxes[number], *captions[nearest[number]])
            drawn = av.VideoFrame.from_ndarray(picture, "rgb24")
            tick = max(round(time_s / TIME_BASE), tick + 1)  # a browser's timestamps may repeat
            drawn.pts, drawn.time_base = tick, TIME_BASE
            container.mux(stream.encode(drawn))
            advance()
        container.mux(stream.encode(None))


def _caption(window: pd.Series, model: SavedModel) -> tuple[Colour, str]:
    if window.status != "ok":
        return UNLABELLED, f"{window.person}" + ": still" * (window.status == "still")
    if not model.classes:
        return PLAIN, f"{window.person}: {window.score:.3g}"
    colour = class_colours(model)[model.classes.index(window.label)][:3] * 255
    return tuple(colour.round().astype(int).tolist()), f"{window.person}: {window.label}"


@lru_cache(1024)
def _font_for(caption: str) -> str:
    family = Lettering([caption]).families[-1]
    return font_manager.findfont(font_manager.FontProperties(family=family))


@lru_cache(1024)
def _plate(caption: str, colour: Colour, text_px: int) -> np.ndarray:
    font = ImageFont.truetype(_font_for(caption), text_px)
    plate = Image.new("RGB", (round(font.getlength(caption)) + 6, round(1.3 * text_px)), colour)
    ImageDraw.Draw(plate).text((3, 0), caption, "black" if sum(colour) > 330 else "white", font)
    return np.asarray(plate)
