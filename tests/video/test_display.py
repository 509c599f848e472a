from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

from engagement.video.decoding.errors import VideoError
from engagement.video.decoding.frames import read_frames, verify
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_frames
from tests.videos import frame_number, join, numbered_frame, write_numbered_video, write_video

ORANGE = (200, 90, 40)
BT601, BT709, BT2020, BT2020_CONSTANT = 6, 1, 9, 10
LIMITED, FULL = 1, 2


def quadrants(width=96, height=64):
    corners = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8)
    return corners.repeat(height // 2, axis=0).repeat(width // 2, axis=1)


def assert_shows(path, expected):
    frame = sample_frames(path, 1)[0]
    facts = verify(path)
    assert frame.shape == expected.shape == (facts.height, facts.width, 3)
    assert frame.dtype == np.uint8
    assert np.abs(frame.astype(int) - expected).mean() < 8


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring(tmp_path, turns, mirrored):
    path = write_video(
        tmp_path / "a.mp4",
        [quadrants()],
        configure=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    turned = np.rot90(quadrants(), turns)
    assert_shows(path, np.fliplr(turned) if mirrored else turned)


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize(("pixel_aspect", "width"), [(Fraction(2), 192), (Fraction(3, 4), 72)])
def test_pixels_are_made_square_before_rotation(tmp_path, pixel_aspect, width, turns):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = pixel_aspect
        stream.set_display_rotation(90 * turns)

    path = write_video(tmp_path / "a.mp4", [quadrants()], configure=configure)
    assert_shows(path, np.rot90(quadrants(width), turns))


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("color_range", [LIMITED, FULL])
@pytest.mark.parametrize(
    ("matrix", "red_share", "blue_share"), [(BT601, 0.299, 0.114), (BT709, 0.2126, 0.0722)]
)
def test_colours_follow_the_tags(tmp_path, matrix, red_share, blue_share, color_range, bits):
    red, green, blue = np.array(ORANGE) / 255
    luma = red_share * red + (1 - red_share - blue_share) * green + blue_share * blue
    chroma = np.array([(blue - luma) / (1 - blue_share), (red - luma) / (1 - red_share)]) / 2
    black, luma_span, chroma_span = (16, 219, 224) if color_range == LIMITED else (0, 255, 255)
    levels = np.array([black + luma_span * luma, *(128 + chroma_span * chroma)]) * 2 ** (bits - 8)
    pix_fmt, dtype = ("yuv420p", np.uint8) if bits == 8 else ("yuv420p10le", np.uint16)
    frame = av.VideoFrame(64, 64, pix_fmt)
    for plane, level in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, dtype)[:] = round(level)

    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, color_range

    path = write_video(
        tmp_path / "a.mp4", [frame], pix_fmt=pix_fmt, options={"qp": "0"}, configure=tag
    )
    np.testing.assert_allclose(sample_frames(path, 1)[0, 32, 32], ORANGE, atol=3)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "ffv1"), ("a.mp4", "libx264")])
def test_grey_becomes_three_equal_channels(tmp_path, name, codec):
    grey = av.VideoFrame.from_ndarray(np.full((64, 64), 60, np.uint8), "gray")

    def tag(stream):
        stream.codec_context.color_range = FULL

    path = write_video(tmp_path / name, [grey], codec=codec, pix_fmt="gray", configure=tag)
    np.testing.assert_allclose(sample_frames(path, 1), np.full((1, 64, 64, 3), 60), atol=1)


def test_odd_sizes_are_kept(tmp_path):
    path = write_numbered_video(tmp_path / "a.webm", 1, first=5, width=97, height=63)
    assert_shows(path, numbered_frame(5, 97, 63))


def test_a_size_change_is_fitted_into_the_largest_size(tmp_path):
    parts = [
        write_video(tmp_path / f"{width}.ts", [quadrants(width, height)] * 5)
        for width, height in [(96, 64), (192, 128), (64, 128)]
    ]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    with_bars = np.pad(quadrants(64, 128), [(0, 0), (64, 64), (0, 0)])
    difference = sample_frames(path, 3).astype(int) - [*[quadrants(192, 128)] * 2, with_bars]
    assert np.abs(difference).mean(axis=(1, 2, 3)).max() < 8
    assert verify(path).frames == 15


@pytest.mark.parametrize(
    ("codec", "part", "name"),
    [
        ("libx264", ".ts", "a.ts"),
        ("libx264", ".ts", "a.mp4"),
        ("libx264", ".ts", "a.mkv"),
        ("libx265", ".ts", "a.ts"),
        ("mpeg2video", ".ts", "a.ts"),
        ("mpeg4", ".avi", "a.avi"),
        ("mjpeg", ".avi", "a.avi"),
        ("libvpx", ".webm", "a.webm"),
        ("libvpx-vp9", ".webm", "a.webm"),
        ("libsvtav1", ".mkv", "a.mkv"),
    ],
)
def test_a_call_that_starts_and_ends_small_keeps_its_large_frames(tmp_path, codec, part, name):
    settings = {"codec": codec, "pix_fmt": "yuvj420p" if codec == "mjpeg" else "yuv420p"}
    small, large = (
        write_numbered_video(tmp_path / f"{n}{part}", 8, width=96 * n, height=64 * n, **settings)
        for n in (1, 2)
    )
    path = join(tmp_path / name, [small, large, small])
    assert verify(path).frames == 24
    # The MPEG-2 decoder drops the last frame before a change, so that one is not compared.
    frames = list(read_frames(path, probe(path).times_s[8:15]))
    assert np.array_equal(frames, list(read_frames(large, probe(large).times_s[:7])))


def tagged(path, matrix):
    def tag(stream):
        stream.codec_context.colorspace = matrix

    frame = av.VideoFrame.from_ndarray(quadrants(), "rgb24").reformat(format="yuv420p")
    return write_video(path, [frame], configure=tag)


@pytest.mark.parametrize(
    ("matrix", "nearest"), [(BT2020_CONSTANT, BT2020), *((n, BT601) for n in (8, 11, 12, 13, 14))]
)
def test_a_colour_matrix_that_the_scaler_lacks(tmp_path, matrix, nearest):
    rare, usual = tagged(tmp_path / "rare.mp4", matrix), tagged(tmp_path / "usual.mp4", nearest)
    assert np.array_equal(sample_frames(rare, 1), sample_frames(usual, 1))
    assert "colours are approximate" in verify(rare).note
    assert not verify(usual).note


def test_a_later_frame_that_cannot_be_converted_fails_verify_too(tmp_path, monkeypatch):
    monkeypatch.setattr("engagement.video.decoding.display.stand_in_matrix", lambda frame: None)
    parts = [tagged(tmp_path / f"{matrix}.ts", matrix) for matrix in (BT601, BT2020_CONSTANT)]
    path = join(tmp_path / "a.ts", parts)
    for read in (verify, lambda path: sample_frames(path, 2)):
        with pytest.raises(VideoError, match=r"a\.ts has yuv420p frames .* re-encode"):
            read(path)


@pytest.mark.parametrize(
    ("name", "flagged"), [("a.mp4", True), ("a.mp4", False), ("a.mkv", False), ("a.avi", False)]
)
def test_a_cover_picture_is_not_the_video(tmp_path, name, flagged):
    with av.open(tmp_path / name, "w") as container:
        cover = container.add_stream("mjpeg", 25, width=128, height=128, pix_fmt="yuvj420p")
        if flagged:
            cover.disposition = Disposition.attached_pic
        video = container.add_stream("mpeg4", 25, width=96, height=64)
        container.mux(cover.encode(av.VideoFrame.from_ndarray(quadrants(128, 128), "rgb24")))
        for number in range(5):
            container.mux(video.encode(av.VideoFrame.from_ndarray(numbered_frame(number), "rgb24")))
        container.mux(cover.encode(None) + video.encode(None))
    assert [frame_number(frame) for frame in sample_frames(tmp_path / name, 3)] == [0, 2, 4]
