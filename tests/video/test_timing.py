"""Frames that show their own number prove which frame is picked."""

from fractions import Fraction

import av
import numpy as np
import pytest

from engagement.video.decoding import frames as decode
from engagement.video.decoding.frames import read_frames, verify
from engagement.video.decoding.timeline import probe
from engagement.video.sampling import sample_frames
from tests.videos import frame_number, mux_silence, remux, write_numbered_video

B_FRAMES = {"x264-params": "keyint=24:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"x264-params": "keyint=22:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
HEVC = {"preset": "ultrafast", "x265-params": "keyint=22:log-level=none:pools=none"}
VPX = {"g": "24", "deadline": "realtime", "cpu-used": "8"}
ENCODINGS = {
    "h264.mp4": {"options": B_FRAMES},
    "h264.mkv": {"options": B_FRAMES},
    "h264.ts": {"options": B_FRAMES},
    "h264.flv": {"options": B_FRAMES},
    "h264.avi": {"codec": "libx264", "options": B_FRAMES},
    "raw.h264": {"options": B_FRAMES},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop.mkv": {"options": OPEN_GOP},
    "open-gop.avi": {"codec": "libx264", "options": OPEN_GOP},
    "interlaced.mp4": {"options": B_FRAMES | {"flags": "+ildct"}},
    "fragmented.mp4": {
        "options": B_FRAMES,
        "container_options": {"movflags": "frag_keyframe+empty_moov"},
    },
    "hevc.mov": {"codec": "libx265", "options": HEVC},
    "mpeg4.avi": {},
    "mpeg4-b-frames.avi": {"options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "wmv2.wmv": {"codec": "wmv2"},
    "vp8.webm": {"options": VPX},
    "vp9.webm": {"codec": "libvpx-vp9", "options": VPX},
    "browser.webm": {"options": VPX, "container_options": {"live": "1"}},
}


def shown(path, times_s):
    return [frame_number(frame) for frame in read_frames(path, times_s)]


def all_shown(path):
    return shown(path, probe(path).times_s)


def sampled(path, count):
    return [frame_number(frame) for frame in sample_frames(path, count)]


@pytest.fixture
def passes(monkeypatch):
    """The packets that each pass over a file spans."""
    spans, decode_runs = [], decode._decode_runs

    def recording(path, timeline, runs, **options):
        spans.append(sum(run.stop - run.start for run in runs))
        return decode_runs(path, timeline, runs, **options)

    monkeypatch.setattr(decode, "_decode_runs", recording)
    return spans


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_container_and_codec(tmp_path, name, passes):
    path = write_numbered_video(tmp_path / name, 401, fps=25, **ENCODINGS[name])
    assert verify(path) == decode.VideoFacts(401, pytest.approx(16), 96, 64)
    every_frame = sample_frames(path, 401)
    assert [frame_number(frame) for frame in every_frame] == list(range(401))
    # Seeking and skipping change no pixel, at any place in a group of pictures.
    for numbers in [range(0, 401, 7), *([n, n + 200] for n in range(175, 201))]:
        frames = list(read_frames(path, np.array(numbers) / 25))
        np.testing.assert_array_equal(frames, every_frame[list(numbers)])
    if name != "raw.h264":  # It has no timestamps to seek by.
        assert len(passes) == 28
        assert max(passes[2:]) < 200


def test_a_program_stream_stamps_only_some_frames(tmp_path):
    settings = ENCODINGS["mpeg2.ts"]
    path = write_numbered_video(tmp_path / "a.mpg", 401, fps=25, **settings)
    assert verify(path).frames == 401
    assert sampled(path, 3) == pytest.approx([0, 200, 400], abs=2)


def test_keyframes_at_which_decoding_cannot_start(tmp_path):
    def flag_all(packets):
        for packet in packets:
            packet.is_keyframe = True
        return packets

    source = write_numbered_video(tmp_path / "source.mp4", 301, fps=25, options=B_FRAMES)
    assert sampled(remux(source, tmp_path / "flagged.mkv", flag_all), 4) == [0, 100, 200, 300]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".ts"])
def test_a_variable_rate_is_sampled_by_time(tmp_path, suffix):
    times_ms = [0, 10, 20, 30, 40, 500, 510, 990, 1000]
    path = write_numbered_video(tmp_path / f"a{suffix}", 9, times_ms=times_ms)
    assert probe(path).times_s.tolist() == [time / 1000 for time in times_ms]
    assert sampled(path, 5) == [0, 4, 5, 6, 8]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("start_s", [5, 50_000])
def test_a_late_start_counts_from_the_first_frame(tmp_path, suffix, start_s):
    times_ms = start_s * 1000 + np.arange(21) * 40
    path = write_numbered_video(tmp_path / f"a{suffix}", 21, times_ms=times_ms)
    assert probe(path).times_s[[0, -1]].tolist() == [0, 0.8]
    assert sampled(path, 3) == [0, 10, 20]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_false_rate_in_the_header_is_ignored(tmp_path, suffix):
    path = write_numbered_video(tmp_path / f"a{suffix}", 21, fps=1000, times_ms=range(0, 840, 40))
    assert verify(path) == decode.VideoFacts(21, 0.8, 96, 64)
    assert sampled(path, 3) == [0, 10, 20]


def test_an_edit_list_hides_frames(tmp_path):
    times_ms = range(-200, 1000, 40)
    path = write_numbered_video(tmp_path / "a.mp4", 30, times_ms=times_ms, options=B_FRAMES)
    assert verify(path).frames == 25
    assert all_shown(path) == list(range(5, 30))


def test_a_browser_recording_with_repeated_times_and_an_abrupt_end(tmp_path):
    def repeat_a_time(packets):
        packets[2].pts = packets[2].dts = packets[1].pts
        return packets

    source = write_numbered_video(tmp_path / "source.webm", 10, fps=10)
    path = remux(source, tmp_path / "a.webm", repeat_a_time, container_options={"live": "1"})
    path.write_bytes(path.read_bytes()[:-3])
    with av.open(path) as container:
        assert container.duration is None
    assert verify(path).frames == 9
    assert shown(path, [0, 0.1, 0.2, 0.3, 0.8]) == [0, 2, 2, 3, 8]


@pytest.mark.parametrize("options", [B_FRAMES, OPEN_GOP])
def test_a_stream_cut_between_keyframes_starts_at_the_next(tmp_path, options):
    source = write_numbered_video(tmp_path / "source.ts", 60, options=options)
    path = remux(source, tmp_path / "cut.ts", lambda packets: packets[5:])
    first = 24 if options is B_FRAMES else 22
    assert verify(path).frames == 60 - first
    assert all_shown(path) == list(range(first, 60))


def test_joined_files_whose_clock_restarts(tmp_path):
    parts = [write_numbered_video(tmp_path / f"{n}.ts", 20, first=n, fps=25) for n in (0, 20)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert verify(path).span_s == pytest.approx(39 / 25)
    assert all_shown(path) == list(range(40))


def test_an_mpeg4_packet_without_a_picture_keeps_the_last_on_screen(tmp_path):
    def drop_frame_11(packets):
        # A P-VOP header at 11/30 s that ends with "not coded".
        repeat = av.Packet(
            b"\0\0\1\xb6" + int("01 0 1 01011 1 0 01111".replace(" ", ""), 2).to_bytes(2)
        )
        repeat.pts, repeat.dts, repeat.time_base = 11, 11, Fraction(1, 30)
        return [*packets[:11], repeat, *packets[12:]]

    source = write_numbered_video(tmp_path / "source.avi", 14, options={"sc_threshold": "1000000"})
    path = remux(source, tmp_path / "a.avi", drop_frame_11)
    assert verify(path).frames == 14
    assert shown(path, np.array([10, 11, 12]) / 30) == [10, 10, 12]
    assert shown(path, [11 / 30]) == [10]


def test_sound_may_outlast_the_picture(tmp_path):
    source = write_numbered_video(tmp_path / "source.mkv", 10)
    with av.open(source) as reader, av.open(tmp_path / "a.mkv", "w") as writer:
        video = writer.add_stream_from_template(reader.streams.video[0])
        mux_silence(writer, writer.add_stream("aac", 8000, layout="mono"), 5)
        for packet in reader.demux():
            if packet.size:
                packet.stream = video
                writer.mux(packet)
    assert all_shown(tmp_path / "a.mkv") == list(range(10))


@pytest.mark.parametrize(("frames", "expected"), [(1, [0] * 5), (3, [0, 0, 1, 1, 2])])
@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".webm"])
def test_a_short_video_repeats_frames(tmp_path, suffix, frames, expected):
    assert sampled(write_numbered_video(tmp_path / f"a{suffix}", frames, fps=25), 5) == expected


def test_times_on_one_frame_give_one_array(tmp_path):
    path = write_numbered_video(tmp_path / "a.mp4", 5, fps=10)
    before, first, second, last, after = read_frames(path, [-1, 0.05, 0.1, 0.4, 99])
    assert before is first
    assert last is after
    assert [frame_number(frame) for frame in (first, second, last)] == [0, 1, 4]
    assert list(read_frames(path, [])) == []


@pytest.mark.parametrize("times_s", [[0.2, 0.1], [float("nan")], [[0.1]]])
def test_impossible_times_are_refused(tmp_path, times_s):
    with pytest.raises(ValueError, match="non-decreasing"):
        next(read_frames(tmp_path / "a.mp4", times_s))
