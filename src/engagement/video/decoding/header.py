"""What a file's own bytes say about it, where FFmpeg is silent or says only "invalid data"."""

import re
import struct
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


def check_header(path: Path) -> int | None:
    """Raise for a file that is absent, is recognisably no video, or is shorter than it says.

    For a recording that breaks off, as after a crash, return the number of bytes worth reading.
    """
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
            if head[4:8] == b"ftyp":
                return _check_mp4(path, file, size_bytes)
            if _declared_bytes(file, head) > size_bytes:
                raise VideoError(path, TRUNCATED)
            return size_bytes if _stream_breaks_off(file, head, size_bytes) else None
    except OSError as error:
        raise VideoError(path, f"cannot be read ({error.strerror}); check access to it") from error


def _declared_bytes(file: BinaryIO, head: bytes) -> int:
    """The least size that the container's lengths call for; 0 if it states none.

    Lengths are exact, whereas healthy files often misstate their frame count or rate.
    """
    if head.startswith(b"RIFF"):
        return _riff_end(file)
    if stated := re.match(rb"FLV.*?\0\x08filesize\0([\0-\x43].{7})", head, re.DOTALL):
        return int(struct.unpack(">d", stated[1])[0])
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


def _check_mp4(path: Path, file: BinaryIO, size_bytes: int) -> int | None:
    """As `check_header`. A fragmented file states no total length, so it may break off."""
    end, kind, fragment = 0, b"", None
    while end + 8 <= size_bytes:
        file.seek(end)
        box = file.read(16)
        length, kind = int.from_bytes(box[:4]), box[4:8]
        if length == 1:
            length = int.from_bytes(box[8:])
        if length < 8:
            return None
        if kind == b"moof":
            fragment = end
        end += length
    if kind == b"moof":  # It lists frames that never came, and FFmpeg rejects half a list.
        return fragment
    # Some phones append data that is no box, so only the essential boxes count.
    if end > size_bytes and kind in (b"moov", b"mdat"):
        if fragment is None:
            raise VideoError(path, TRUNCATED)
        return size_bytes
    return None


def _stream_breaks_off(file: BinaryIO, head: bytes, size_bytes: int) -> bool:
    """Whether an MPEG-TS or FLV file ends inside one of its units."""
    if head.startswith(b"FLV"):  # Each tag states its length near its start, and again after it.
        file.seek(max(size_bytes - 4, 0))
        length = int.from_bytes(file.read(4))
        file.seek(max(size_bytes - 3 - length, 0))
        return int.from_bytes(file.read(3)) + 11 != length
    # Every MPEG-TS unit starts with "G". Camcorders put four bytes of time before it.
    return any(
        head[lead :: 188 + lead].startswith(b"GGGG") and size_bytes % (188 + lead)
        for lead in (0, 4)
    )


def _matroska_end(head: bytes) -> int:
    _, _, segment = head.partition(b"\x18\x53\x80\x67")
    if not segment:
        return 0
    # The first set bit gives the width of the length; all ones is a live recording's "unknown".
    width = 9 - segment[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(segment[:width]) & unknown
    return 0 if length == unknown else len(head) - len(segment) + width + length
