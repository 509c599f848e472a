"""Still pictures, and folders of them that are a clip's frames."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from engagement.video.decoding.errors import VideoError
from engagement.video.decoding.limits import MAX_SIDE_PX
from engagement.video.memory import remembered

PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")


def is_picture(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES) and not name.startswith((".", "~$"))


def _list_frames(folder: Path) -> list[Path]:
    """The folder's own pictures, with frame2 before frame10."""

    def order(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d+)", path.stem.casefold())
        return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)], path.name

    frames = [path for path in folder.iterdir() if is_picture(path.name) and path.is_file()]
    if not frames:
        raise VideoError(folder, "holds no picture; supply a video, or a folder of its frames")
    return sorted(frames, key=order)


list_frames = remembered(_list_frames, files=16)


def read_picture(file: Path, size_px: tuple[int, int] | None = None) -> np.ndarray:
    """uint8 (height, width, 3), RGB, upright. It is fitted into a width and height, if given."""
    try:
        with Image.open(file, formats=_FORMATS) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey, and not scale it.
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            picture = picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        detail = getattr(error, "strerror", None) or "it is damaged, too large, or no picture"
        raise VideoError(file, f"cannot be read ({detail}); copy or save it again") from error
    picture.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
    return np.array(picture if size_px in (None, picture.size) else ImageOps.pad(picture, size_px))


def read_pictures(
    source: Path, numbers: np.ndarray, size_px: tuple[int, int] | None
) -> Iterator[np.ndarray]:
    """The numbered frames of a still or a folder. A repeated number gives the same object."""
    files = list_frames(source) if source.is_dir() else [source]
    for number, repeats in groupby(numbers.tolist()):
        try:
            picture = read_picture(files[number], size_px)
        except VideoError as error:
            frame = "" if error.path == source else f"has a frame, {error.path.name}, that "
            raise VideoError(source, frame + error.cause) from error
        yield from (picture for _ in repeats)
