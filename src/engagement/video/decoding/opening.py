"""Opening one local file, and nothing else, for single-threaded decoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from engagement.video.decoding.errors import VideoError, damaged
from engagement.video.decoding.header import check_header
from engagement.video.decoding.limits import MAX_SIDE_PX, check_duration, check_size

# FFmpeg picks a reader by content, and some (hls, concat, image2) open further files. These never
# do. The audio formats are listed so that such a file is named for what it is.
_SELF_CONTAINED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dv,gif,ivf,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,obu,wav,mp3,aac,flac,aiff,ac3"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_UNFINISHED_AVI_FRAMES = 1 << 30  # The placeholder that FFmpeg leaves when it writes to a pipe.


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its main video stream. FFmpeg's errors inside become `VideoError`."""
    end = check_header(path)
    url = f"file:{path}"  # The prefix keeps a name such as `concat:a|b` from being a protocol.
    options = {"protocol_whitelist": "file", "format_whitelist": _SELF_CONTAINED_FORMATS}
    if end:
        url = f"subfile:{url}"
        options |= {"protocol_whitelist": "file,subfile", "end": str(end)}
    try:
        container = av.open(url, container_options=options)
    except av.FFmpegError as error:
        raise damaged(path, "or is no video: its header cannot be read") from error
    with container:
        stream = _main_stream(path, container)
        decoder = stream.codec_context
        check_size(path, decoder.width, decoder.height)
        # Some containers count a late start into their duration.
        start_s = max(container.start_time or 0, 0) / av.time_base
        check_duration(path, stated_duration_s(container, stream) - start_s)
        decoder.thread_count = 1
        decoder.options = {"max_pixels": str(MAX_SIDE_PX**2)}  # Frames may grow midway.
        if decoder.name == "mjpeg":  # It conceals damage without flagging the frame.
            decoder.options["err_detect"] = "explode"
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise damaged(path, str(error.strerror).lower()) from error


def stated_duration_s(container: InputContainer, stream: VideoStream) -> float:
    """The header's duration, or 0 if it has none."""
    return (
        0 if stream.frames == _UNFINISHED_AVI_FRAMES else (container.duration or 0) / av.time_base
    )


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & _NOT_FOOTAGE]
    if not streams:
        content = "is audio only" if container.streams.audio else "has no video stream"
        raise VideoError(path, f"{content}; supply the recording with its picture")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise VideoError(path, "uses a codec that FFmpeg cannot decode; re-encode it as H.264")
    return min(streams, key=lambda s: (_may_be_cover(s), not s.disposition & Disposition.default))


def _may_be_cover(stream: VideoStream) -> bool:
    """For a cover picture that lacks its flag. Matroska states no frame count."""
    return stream.frames == 1 or (not stream.frames and stream.name in ("mjpeg", "png"))
