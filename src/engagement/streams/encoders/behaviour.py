"""Head pose, gaze and expression in each frame, and how fast they change."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from engagement.faces.landmarks import columns
from engagement.faces.landmarks.weights import find_task_file
from engagement.faces.track import FaceTrack
from engagement.runtime.errors import UserError
from engagement.streams.effects import make_effect, move_box
from engagement.streams.stream import ENCODERS, Encoder, EncoderSettings, Encoding, View

if TYPE_CHECKING:
    from engagement.faces.landmarks.meter import FaceMeter

# Change between neighbouring frames would reveal a clip's length, even as a rate per second,
# because measuring noise is then divided by their spacing.
LAG_S = 0.5
# A count of blinks would reveal it too, because frames that are further apart miss more of them.
# So the rate is the share of time that the eyes are briefly shut, over a usual blink's length.
BLINK_S = 0.2
SHUT = 0.5
AWAY_DEG, AWAY_GAZE = 20, 0.2

MOVING = (*columns.POSE, *columns.GAZE, "eye_closure", *columns.POSITION, *columns.BLENDSHAPES[1:])
COLUMNS = (
    *columns.COLUMNS,
    *("looking_away", "eyes_shut", "blinks_per_s"),
    *(f"{name}_per_s" for name in MOVING),
)


class BehaviourSettings(EncoderSettings):
    has_gaps: ClassVar = True

    @property
    def columns(self) -> list[str]:
        return list(COLUMNS)

    def weight_files(self, folder: Path) -> list[Path]:
        return [find_task_file(folder)]

    def illustrate(self, view: View, weights: Path | None) -> dict[str, list[np.ndarray]]:
        from engagement.faces.landmarks.drawing import close_up
        from engagement.faces.landmarks.meter import FaceMeter

        track, frames = _track_of(view), list(view.footage.frames(view.times_s))
        faces = FaceMeter(*view.stream.with_weights(weights).weights).faces(frames, track)
        return {
            "mesh, head axes\nand gaze (yellow)": list(
                map(close_up, frames, faces, track.boxes, strict=True)
            )
        }


@ENCODERS.register("behaviour", BehaviourSettings)
class BehaviourEncoder(Encoder):
    def __init__(self, settings: BehaviourSettings, stream: Encoding) -> None:
        self._task_file, self._of_thread = stream.weights[0], threading.local()

    @property
    def meter(self) -> FaceMeter:
        """This thread's own."""
        from engagement.faces.landmarks.meter import FaceMeter

        if not hasattr(self._of_thread, "meter"):
            self._of_thread.meter = FaceMeter(self._task_file)
        meter: FaceMeter = self._of_thread.meter
        return meter

    def encode(self, view: View) -> np.ndarray:
        track, frames = _track_of(view), view.footage.frames(view.times_s)
        if recipe := view.recipe:
            display = view.footage.timeline.display
            boxes = [move_box(recipe, box, display.height, display.width) for box in track.boxes]
            frames, track = _augmented(frames, view), FaceTrack(np.array(boxes), track.found)
        return with_changes(self.meter.measure(frames, track), view.times_s)


def _track_of(view: View) -> FaceTrack:
    if not view.track:
        raise UserError("The behaviour encoder measures a face. Give its stream `crop: mtcnn`.")
    return view.track


def _augmented(frames: Iterator[np.ndarray], view: View) -> Iterator[np.ndarray]:
    effect = None
    for frame in frames:
        assert view.recipe
        effect = effect or make_effect(view.recipe, frame)
        yield effect(frame, np.s_[:, :])


def with_changes(measured: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """(frames, len(COLUMNS)) from the meter's rows. What cannot be known is NaN."""
    has_face = measured[:, 0] > 0
    derived = np.full((len(measured), len(COLUMNS) - measured.shape[1]), np.nan)
    if has_face.any():
        # A frame that was sampled twice counts once.
        seen_s, first, repeats = np.unique(times_s[has_face], True, True)
        moving = measured[has_face][first][:, [columns.COLUMNS.index(name) for name in MOVING]]
        (yaw, pitch, _, gaze_x, _, closure), scores = moving[:, :6].T, moving[:, 9:]
        np.sqrt(scores, out=scores)  # most are near zero, where small changes still mean something
        away = (np.maximum(abs(yaw), abs(pitch)) > AWAY_DEG) | (abs(gaze_x) > AWAY_GAZE)
        shut = closure > SHUT
        rates = _rates(moving, shut, seen_s)
        derived[has_face] = np.column_stack([away, shut, rates])[repeats]
    return np.hstack([measured, derived])


def _rates(values: np.ndarray, shut: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """(frames, 1 + values): the clip's blinks, then each value's absolute change, per second.

    The change over LAG_S is interpolated between the changes to the rows on either side of it.
    """
    if np.ptp(times_s) < LAG_S / 2:
        return np.full((len(values), 1 + values.shape[1]), np.nan)
    # The last frames look back, since a count of gaps at the end would reveal the length too.
    wanted_s = times_s + np.where(times_s + LAG_S <= times_s[-1], LAG_S, -LAG_S)
    furthest_s = np.where(times_s < (times_s[0] + times_s[-1]) / 2, times_s[-1], times_s[0])
    wanted_s = np.where(wanted_s < times_s[0], furthest_s, wanted_s)  # in a very short clip
    after = times_s.searchsorted(wanted_s).clip(min=1)
    before = after - 1
    share = ((wanted_s - times_s[before]) / (times_s[after] - times_s[before]))[:, None]
    changes = (1 - share) * abs(values[before] - values) + share * abs(values[after] - values)
    blinks = (shut & ~shut[np.where(wanted_s > times_s, after, before)]).mean() / BLINK_S
    return np.column_stack(
        [np.full(len(values), blinks), changes / abs(wanted_s - times_s)[:, None]]
    )
