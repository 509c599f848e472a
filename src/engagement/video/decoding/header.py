"""What a file's own bytes say about it, where FFmpeg is silent or says only "invalid data"."""

import re
from pathlib import Path
from typing import BinaryIO

from engagement.video.decoding.errors import STILL_PICTURE, TRUNCATED, VideoError

_CAUSE_BY_SIGNATURE = {
    rb"\Z": "is empty; copy or download it again",
    rb"version https://git-lfs": "is a Git LFS pointer, not the video; run `git lfs pull`",
    rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat |\[playlist\]|(<\?xml.*)?<MPD)": (
        "is a playlist, not a video; supply the video that it names"
    ),
    rb"\x89PNG|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(avif|heic|heix|mif1)"
    rb"|\xff\xd8\xff": STILL_PICTURE,
}


def check_header(path: Path) -> None:
    """Raise for a file that is absent, is recognisably no video, or is shorter than it says."""
    try:
        if not path.is_file():  # Also keeps out pipes, on which a read would wait for ever.
            cause = "is not a regular file" if path.exists() else "is missing"
            raise VideoError(path, f"{cause}; check the path")
        size_bytes = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(1024)
            for signature, cause in _CAUSE_BY_SIGNATURE.items():
                if re.match(signature, head, re.DOTALL):
                    raise VideoError(path, cause)
            if _declared_bytes(file, head) > size_bytes:
                raise VideoError(path, TRUNCATED)
    except OSError as error:
        raise VideoError(path, f"cannot be read ({error.strerror}); check access to it") from error


def _declared_bytes(file: BinaryIO, head: bytes) -> int:
    """The least size that the container's lengths call for; 0 if it states none.

    Lengths are exact, whereas healthy files often misstate their frame count or rate.
    """
    if head.startswith(b"RIFF"):
        return _riff_end(file)
    if head[4:8] == b"ftyp":
        return _mp4_end(file)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return _matroska_end(head)
    return 0


def _riff_end(file: BinaryIO) -> int:
    end = 0
    file.seek(0)
    while (chunk := file.read(8)).startswith(b"RIFF"):  # Large AVI files have several.
        length = int.from_bytes(chunk[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe, so never filled in.
            break
        end = file.seek(end + 8 + length)
    return end


def _mp4_end(file: BinaryIO) -> int:
    start = file.seek(0)
    size_bytes = file.seek(0, 2)
    while start < size_bytes:
        file.seek(start)
        box = file.read(16)
        length = int.from_bytes(box[:4])
        if length == 1:
            length = int.from_bytes(box[8:])
        if length < 8:
            break
        start += length
        # Some phones append data that is no box, so only the essential boxes count.
        if start > size_bytes and box[4:8] in (b"moov", b"moof", b"mdat"):
            return start
    return 0


def _matroska_end(head: bytes) -> int:
    _, _, segment = head.partition(b"\x18\x53\x80\x67")
    if not segment:
        return 0
    # The first set bit gives the width of the length; all ones is a live recording's "unknown".
    width = 9 - segment[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(segment[:width]) & unknown
    return 0 if length == unknown else len(head) - len(segment) + width + length
