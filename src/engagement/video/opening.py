"""Opening one local file, and nothing else, for single-threaded decoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from engagement.video.errors import VideoError, damaged
from engagement.video.header import check_header
from engagement.video.limits import MAX_SIDE_PX, check_duration, check_size

# FFmpeg picks a reader by content, and some (hls, concat, image2) open further files. These never
# do. The audio formats are listed so that such a file is named for what it is.
_SELF_CONTAINED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dv,gif,ivf,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,obu,wav,mp3,aac,flac,aiff,ac3"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its main video stream. FFmpeg's errors inside become `VideoError`."""
    check_header(path)
    try:
        container = av.open(
            f"file:{path}",  # The prefix keeps a name such as `concat:a|b` from being a protocol.
            container_options={
                "protocol_whitelist": "file",
                "format_whitelist": _SELF_CONTAINED_FORMATS,
            },
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise damaged(path, "or is no video: its header cannot be read") from error
    with container:
        stream = _main_stream(path, container)
        decoder = stream.codec_context
        check_size(path, decoder.width, decoder.height)
        # Some containers count a late start into their duration.
        duration = (container.duration or 0) - max(container.start_time or 0, 0)
        check_duration(path, duration / av.time_base)
        decoder.thread_count = 1
        decoder.options = {"max_pixels": str(MAX_SIDE_PX**2)}  # Frames may grow midway.
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise damaged(path, str(error.strerror).lower()) from error


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & _NOT_FOOTAGE]
    if not streams:
        content = "is audio only" if container.streams.audio else "has no video stream"
        raise VideoError(path, f"{content}; supply the recording with its picture")
    # A cover picture that lacks its flag is still a stream of one frame.
    stream = max(streams, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default)))
    if stream.codec_context is None:
        raise VideoError(path, "uses a codec that FFmpeg cannot decode; re-encode it as H.264")
    return stream
