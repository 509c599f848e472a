"""Telling, without decoding, at which keyframes the picture's size may change."""

import re
import zlib

from av.packet import Packet

# The header that states the size. Its bytes are compared, never parsed. In H.264 and HEVC it
# follows a start code or a length, and ends at the next.
_SIZE_HEADER_BY_CODEC = {
    "h264": rb"\0\0(\x01|\0.)[\x27\x47\x67].*?\0\0[\0\x01]",
    "hevc": rb"\0\0(\x01|\0.)\x42\x01.*?\0\0[\0\x01]",
    "mpeg1video": rb"\0\0\x01\xb3...",
    "mpeg2video": rb"\0\0\x01\xb3...",
    "mpeg4": rb"\0\0\x01\x20.*?\0\0\x01",
    "mjpeg": rb"\xff\xc0\0.\x08....",
    "vp8": rb"\x9d\x01\x2a....",
    "vp9": rb"\A.{9}",
    "av1": rb"\A(\x12\0)?\x0a.{9}",
}
_HEAD_BYTES = 1024


def size_mark(keyframe: Packet, codec: str) -> int:
    """A number that differs between keyframes of different sizes; 0 if this one states none."""
    if keyframe.has_sidedata("new_extradata"):
        return zlib.crc32(bytes(keyframe.get_sidedata("new_extradata")))
    pattern = _SIZE_HEADER_BY_CODEC.get(codec)
    header = pattern and re.search(pattern, memoryview(keyframe)[:_HEAD_BYTES], re.DOTALL)
    return zlib.crc32(header[0]) if header else 0
