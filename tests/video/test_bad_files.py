import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from engagement.video.decoding.errors import VideoError
from engagement.video.decoding.frames import read_frames, verify
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_frames
from tests.videos import (
    frame_number,
    numbered_frame,
    remux,
    truncate,
    write_audio,
    write_numbered_video,
    write_video,
)


def cause(path, read=probe):
    with pytest.raises(VideoError) as caught:
        read(path)
    assert str(caught.value) == f"{path} {caught.value.cause}"
    assert path.name not in caught.value.cause
    return caught.value.cause


def write_noise(path, frames=40, **settings):
    noise = np.random.default_rng(0).integers(0, 256, (frames, 64, 96, 3), np.uint8)
    return write_video(path, noise, **settings)


def test_the_error_survives_pickling():
    error = pickle.loads(pickle.dumps(VideoError(Path("a.mp4"), "is empty")))
    assert (str(error), error.cause) == ("a.mp4 is empty", "is empty")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (b"<html>Quota exceeded</html>", "no video"),
        (bytes(5000), "no video"),
    ],
    ids=["empty", "lfs", "html", "zeros"],
)
def test_files_that_hold_no_video(tmp_path, content, expected):
    (tmp_path / "a.mp4").write_bytes(content)
    assert expected in cause(tmp_path / "a.mp4")


def test_paths_that_are_no_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert "is missing" in cause(tmp_path / "a.mp4")
    assert "not a regular file" in cause(tmp_path)
    assert "not a regular file" in cause(tmp_path / "pipe.mp4")


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "aac"), ("a.wav", "pcm_s16le")]
)
def test_audio_only(tmp_path, name, codec):
    assert "is audio only" in cause(write_audio(tmp_path / name, codec))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp", ".tiff"])
def test_still_pictures(tmp_path, suffix):
    (tmp_path / "a.mp4").write_bytes(cv2.imencode(suffix, numbered_frame(1))[1])
    assert "still picture" in cause(tmp_path / "a.mp4")


def test_a_gif_is_a_video_only_if_it_moves(tmp_path):
    gif = {"codec": "gif", "pix_fmt": "rgb8", "fps": 10}
    assert "still picture" in cause(write_numbered_video(tmp_path / "a.gif", 1, **gif))
    assert verify(write_numbered_video(tmp_path / "b.gif", 3, **gif)).frames == 3


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.ts\n",
    ],
    ids=["hls", "concat"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_a_playlist_opens_nothing_else(tmp_path, monkeypatch, name, playlist):
    write_numbered_video(tmp_path / "other.ts")
    (tmp_path / name).write_text(playlist)
    assert "is a playlist" in cause(tmp_path / name)
    # FFmpeg is barred from following one even when it goes unrecognised.
    monkeypatch.setattr("engagement.video.decoding.header._CAUSE_BY_SIGNATURE", {})
    assert "no video" in cause(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["http:a.mp4", "concat:1.mp4|1.mp4", "file:1.mp4", "%d.mp4", "-i.mp4", "é ü#?.mp4"]
)
def test_any_name_means_the_local_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_numbered_video("1.mp4", 1, first=1)
    write_numbered_video("7.mp4", 1, first=7).rename(name)
    assert frame_number(sample_frames(name, 1)[0]) == 7


@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "container_options"),
    [
        ("a.avi", {}),
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.webm", {}),
        ("a.flv", {}),
    ],
)
def test_truncated(tmp_path, name, container_options, share):
    path = write_noise(tmp_path / name, 10, container_options=container_options)
    assert "is truncated" in cause(truncate(path, share))


FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def assert_first_frames_survive(path, size_bytes, count):
    whole = probe(path)
    assert not whole.note
    expected = list(read_frames(path, whole.times_s[:count]))
    os.truncate(path, size_bytes)
    facts = verify(path)
    assert (facts.frames, facts.span_s) == (count, whole.times_s[count - 1])
    assert "breaks off" in facts.note
    assert np.array_equal(list(read_frames(path, whole.times_s[:count])), expected)


@pytest.mark.parametrize("whole_frames", [1, 16, 19])
@pytest.mark.parametrize(
    ("name", "container_options"),
    [
        ("a.mp4", FRAGMENTED),
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.flv", {"flvflags": "no_duration_filesize"}),
    ],
)
def test_a_recorder_that_crashed_inside_a_frame(tmp_path, name, container_options, whole_frames):
    options = {"g": "8", "bf": "0"}
    path = write_noise(tmp_path / name, 24, options=options, container_options=container_options)
    with av.open(path) as container:
        cut = list(container.demux())[whole_frames]
    assert_first_frames_survive(path, (cut.pos + cut.size // 2) | 1, whole_frames)


@pytest.mark.parametrize("kept_bytes", [4, 30, 100])
def test_a_recorder_that_crashed_inside_a_fragment_s_index(tmp_path, kept_bytes):
    options = {"g": "8", "sc_threshold": "0"}
    path = write_noise(tmp_path / "a.mp4", 24, options=options, container_options=FRAGMENTED)
    assert_first_frames_survive(path, path.read_bytes().rindex(b"moof") + kept_bytes, 16)


def test_a_recorder_that_crashed_before_its_first_whole_frame(tmp_path):
    path = write_noise(tmp_path / "a.mp4", 2, container_options=FRAGMENTED)
    os.truncate(path, path.read_bytes().index(b"mdat") + 100)
    assert "has no frames" in cause(path)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_download_whose_second_half_is_still_zeros(tmp_path, name):
    path = write_noise(tmp_path / name, fps=5)
    size = path.stat().st_size
    os.truncate(truncate(path), size)
    assert "is damaged" in cause(path)


@pytest.mark.parametrize("error", [-1, 1])
def test_a_header_that_is_off_by_a_frame_is_healthy(tmp_path, error):
    path = write_numbered_video(tmp_path / "a.avi", 30)
    content = bytearray(path.read_bytes())
    content[content.index(b"strh") + 40] += error
    path.write_bytes(content)
    with av.open(path) as container:
        assert container.streams.video[0].frames == 30 + error
    assert verify(path).frames == 30


def test_an_avi_written_to_a_pipe_is_healthy(tmp_path):
    with (tmp_path / "a.avi").open("wb") as file:
        pipe = SimpleNamespace(write=file.write)
        remux(write_numbered_video(tmp_path / "source.avi", 30), pipe, format="avi")
    assert verify(tmp_path / "a.avi").frames == 30


def test_bytes_after_the_last_box_are_harmless(tmp_path):
    path = write_numbered_video(tmp_path / "a.mp4", 5)
    path.write_bytes(path.read_bytes() + b"a phone's own trailer")
    assert verify(path).frames == 5


@pytest.mark.parametrize("frame", [1, 20, 39])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"options": {"qp": "40", "coder": "cavlc"}}),
        ("a.avi", {}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    ],
    ids=["h264", "mpeg4", "mjpeg"],
)
def test_verify_finds_broken_syntax_anywhere(tmp_path, name, settings, frame):
    path = write_noise(tmp_path / name, **settings)
    with av.open(path) as container:
        packet = bytes(list(container.demux())[frame])
    third = len(packet) // 3
    spoilt = packet[:third] + np.random.default_rng(0).bytes(third) + packet[2 * third :]
    path.write_bytes(path.read_bytes().replace(packet, spoilt))
    assert len(probe(path).times_s) == 40
    assert "is damaged" in cause(path, verify)


def test_verify_finds_a_frame_that_hevc_drops_silently(tmp_path):
    options = {"x265-params": "log-level=none:pools=none"}
    path = write_noise(tmp_path / "a.mov", 10, codec="libx265", options=options)
    with av.open(path) as container:
        packet = bytes(list(container.demux())[9])
    path.write_bytes(path.read_bytes().replace(packet, packet[:4].ljust(len(packet), b"\xff")))
    assert "is damaged" in cause(path, verify)


def test_limits(tmp_path):
    def write(name, **settings):
        return write_numbered_video(tmp_path / name, 3, **settings)

    assert verify(write("5k.mp4", width=5120, height=16)).width == 5120
    assert "7680×16, over the limit" in cause(write("8k.mp4", width=7680, height=16))
    hours = np.array([0, 1, 2]) * 3_600_000
    assert verify(write("10.mkv", times_ms=hours * 5)).span_s == 10 * 3600
    assert "14.0 hours, over the limit" in cause(write("14.mkv", times_ms=hours * 7))
    no_duration = write("live.webm", times_ms=hours * 7, container_options={"live": "1"})
    assert "14.0 hours, over the limit" in cause(no_duration)


def test_a_title_that_is_not_utf_8_stops_nothing(tmp_path):
    path = remux(write_noise(tmp_path / "plain.mp4"), tmp_path / "titled.mp4", title="lecture")
    content = path.read_bytes()
    assert b"lecture" in content
    path.write_bytes(content.replace(b"lecture", b"le\xe7on \xff"))
    assert verify(path).frames == 40
