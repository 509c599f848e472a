"""Comparing a head's place between frames: was there a cut, is it frozen, and is it alive?"""

from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np

from engagement.faces.boxes import centres, cut_out, extents
from engagement.faces.crop import Crop
from engagement.faces.people.heads import Head

PATCH_PX, PATCH_SCALE = 72, 2.25  # of the head's side, so that a face is 32 pixels tall
FACE, HEAD, SHOULDERS = np.s_[22:50, 25:47], np.s_[18:54, 20:52], np.s_[58:, 12:60]
ABOVE_MASK = np.s_[22:35, 25:47]
BACKDROP = np.pad(np.zeros((56, 48), bool), [(8, 8), (12, 12)], constant_values=True)
# Changes within the face are in units of its contrast, so that a dim face counts like a lit one.
FROZEN_CHANGE = 0.05
# Compression changes a small face more than a large one. A blink or a word changes either more.
LIVE_CHANGE, COMPRESSION_PX, MAX_LIVE_CHANGE = 0.2, 20, 0.65
CLEAR_CHANGE, FAINT_LIFE, LEAST_SHIFT_PX = 1.4, 0.25, 0.7
SAME_BACKDROP_LEVELS, SAME_CLOTHES_LEVELS, SAME_OUTLINES = 0.7, 10, 0.975
ALIGNING = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4
WITHOUT_CAPTIONS = np.array([0.04, 0.08, 0.96, 0.82])
# Head, shoulders and arms, around the head's centre and in its sides.
PERSON = np.array([[-0.9, -1.3, 0.9, 1], [-1.2, 0.5, 1.2, 1], [-2, 0.9, 2, 9]])
EDGE_LEVELS, STEADY_SHARE = 10, 0.8
FREEZE_S, SHORTEST_FREEZE_S, LIVELY_S = 1.5, 0.5, 0.8


class Change:
    """What happened between two uint8 RGB frames, at the place where `head` is in the first."""

    def __init__(self, first: np.ndarray, second: np.ndarray, head: Head) -> None:
        crop = Crop(head.crop.centre, head.side_px * PATCH_SCALE)
        # Blur hides noise and compression, which are at the scale of the frame's own pixels.
        blur_px = 0.8 * max(PATCH_PX / abs(crop.edge), 1)
        greys = (
            cv2.cvtColor(crop.shrunk(f, PATCH_PX), cv2.COLOR_RGB2GRAY) for f in (first, second)
        )
        self._before, self._after = (
            cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur_px) for grey in greys
        )
        self._change = np.abs(self._after - self._before)
        # A bright mask adds contrast, and hides the part that moves most.
        spreads = self._before[FACE].std(), 1.25 * self._before[ABOVE_MASK].std()
        self._contrast = max(float(min(spreads)), 1)
        self._side_px = head.side_px

    @property
    def is_none(self) -> bool:
        return bool(self._change[FACE].max() < FROZEN_CHANGE * self._contrast)

    @property
    def keeps_backdrop(self) -> bool:
        """False at a cut to another camera, and also when the light or a shadow moves."""
        return bool(np.median(self._change[BACKDROP]) < SAME_BACKDROP_LEVELS)

    @property
    def keeps_clothes(self) -> bool:
        """A head turns on shoulders that stay where they are."""
        return bool(np.median(self._change[SHOULDERS]) < SAME_CLOTHES_LEVELS)

    @property
    def keeps_outlines(self) -> bool:
        """As when only the light's colour or strength changes."""
        likeness = cv2.matchTemplate(self._after, self._before, cv2.TM_CCOEFF_NORMED).item()
        return bool(likeness > SAME_OUTLINES)

    @property
    def life(self) -> float:
        """1 if the face changed in itself or moved against what lies just behind it, or else 0.

        A picture does neither, however the camera shakes or a slide moves it. A change that heavy
        noise could also make counts for little.
        """
        if self.is_none:
            return 0
        if (found := self._aligned()) is None:
            return 1
        aligned, shift_px = found
        before = self._before * aligned[FACE].mean() / max(self._before[FACE].mean(), 1)
        as_it_was, moved_along = self._change[BACKDROP], np.abs(aligned - before)[BACKDROP]
        stayed = (moved_along > np.maximum(3 * as_it_was, 2)).sum()
        went = (as_it_was > np.maximum(3 * moved_along, 2)).sum()
        if shift_px > LEAST_SHIFT_PX and stayed > 2.5 * (went + 30):
            return 1
        detail = aligned - before - cv2.GaussianBlur(aligned - before, (0, 0), 4)  # not shadows
        needed = min(LIVE_CHANGE + COMPRESSION_PX / self._side_px, MAX_LIVE_CHANGE)
        strength = np.abs(detail[FACE]).max() / max(needed * self._contrast, 1)
        return 1 if strength > CLEAR_CHANGE else FAINT_LIFE if strength > 1 else 0

    @property
    def is_shifted(self) -> bool:
        found = None if self.is_none else self._aligned()
        return bool(found and found[1] > LEAST_SHIFT_PX / 2)

    def _aligned(self) -> tuple[np.ndarray, float] | None:
        """The second patch with its head laid on the first's, and how far that moved it."""
        corner = HEAD[1].start, HEAD[0].start
        move = np.column_stack([np.eye(2), corner]).astype(np.float32)
        # Alignment only finds its way from nearby.
        matches = cv2.matchTemplate(self._after, self._before[HEAD], cv2.TM_CCOEFF_NORMED)
        move[:, 2] = cv2.minMaxLoc(matches)[3]
        try:
            _, move = cv2.findTransformECC(  # type: ignore[call-overload]
                self._before[HEAD], self._after, move, cv2.MOTION_AFFINE, ALIGNING, None, 1
            )
        except cv2.error:  # which is how OpenCV says that the two are too unlike
            return None
        move[:, 2] -= move[:, :2] @ corner
        flags, size = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (PATCH_PX, PATCH_PX)
        aligned = cv2.warpAffine(self._after, move, size, None, flags, cv2.BORDER_REPLICATE)
        middle = np.full(2, PATCH_PX / 2)
        return aligned, float(np.linalg.norm(move @ [*middle, 1] - middle))


def moves_in_steady_room(
    first: np.ndarray, second: np.ndarray, head: Head, scene: np.ndarray
) -> bool:
    """Whether the head moved while the edges of the room, in the box `scene` (4,), did not.

    A shaking camera moves them too. The scene's rim and its captions say nothing of the camera.
    """
    if not Change(first, second, head).is_shifted:
        return False
    inner = np.tile(scene[:2], 2) + np.tile(extents(scene), 2) * WITHOUT_CAPTIONS
    (before, offset), (after, _) = (cut_out(frame, inner) for frame in (first, second))
    before, after = cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))
    edges = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    for part in PERSON:
        cut_out(edges, np.tile(centres(head.box), 2) + part * head.side_px - offset)[0][:] = 0
    is_edge = edges > EDGE_LEVELS
    has_stayed = cv2.absdiff(before, after)[is_edge] < edges[is_edge] / 4
    return bool(is_edge.sum() > head.side_px and has_stayed.mean() > STEADY_SHARE)


def frozen(changes: Sequence[Change], step_s: float, *, was_frozen: bool) -> np.ndarray:
    """bool (changes + 1,): the frames, `step_s` apart, in which the picture stands frozen.

    `was_frozen` says so of the first frame, from what came before it.
    """
    changed = np.pad([not change.is_none for change in changes], 1)
    # A lone change may be a new keyframe of the same picture.
    stirs = [
        bool(changed[at] and (changed[at - 1] or changed[at + 1] or change.life))
        for at, change in enumerate(changes, 1)
    ]
    spells = [(stirring, len(list(alike))) for stirring, alike in groupby(stirs)]
    is_frozen = np.zeros(len(changes) + 1, bool)
    is_lively = any(stirring and count * step_s >= LIVELY_S for stirring, count in spells)
    if not is_lively and any(stirring for stirring, _ in spells[1:-1]):
        return is_frozen  # someone who sits very still, and only blinks
    is_frozen[0] = was_frozen
    needed_s, start = np.clip(0.6 * len(changes) * step_s, SHORTEST_FREEZE_S, FREEZE_S), 0
    for stirring, count in spells:
        if not stirring and (count * step_s >= needed_s or is_frozen[start]):
            is_frozen[start + bool(start) : start + count + 1] = True
        start += count
    return is_frozen
