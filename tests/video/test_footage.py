"""Intervals of recordings, folders of frames and stills."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import ExifTags, Image

from engagement.datasets.clip import Clip
from engagement.datasets.sources import hashes
from engagement.recordings.extraction import read_streams
from engagement.store.cache import Cache, content_key
from engagement.store.jobs import fill_cache
from engagement.streams.stream import Sampling, Stream
from engagement.video.decoding import timeline
from engagement.video.decoding.timeline import probe
from engagement.video.footage import Footage
from tests.videos import frame_number, join, numbered_frame, write_numbered_video


def sampled(source, count):
    return list(source.frames(Sampling(frames=count).sample(source)))


def test_intervals_of_joined_clips_give_the_clips_own_frames(real_videos, tmp_path):
    clips, rate = sorted(real_videos.glob("java_sed/clips/01-*.mp4"))[:4], Fraction(2997, 100)
    joined = join(tmp_path / "joined.mp4", clips, rate)
    ends_s = np.cumsum([0, *(len(probe(clip).times_s) for clip in clips)]) / float(rate)
    for clip, *interval_s in zip(clips, ends_s.round(3), ends_s[1:].round(3), strict=False):
        part = Footage(joined, interval_s=tuple(interval_s))
        assert np.array_equal(sampled(part, 16), sampled(Footage(clip), 16))


@pytest.mark.parametrize(
    ("interval_s", "numbers"),
    [((0.1, 0.3), [1, 1, 2]), ((0.15, 0.31), [2, 2, 3]), ((1, 2), [3, 3, 3]), ((1, 6), [3, 3, 4])],
)
def test_an_interval_s_end_is_exclusive_and_a_held_frame_counts(tmp_path, interval_s, numbers):
    video = write_numbered_video(tmp_path / "a.mkv", 5, times_ms=[0, 100, 200, 300, 5000])
    part = Footage(video, interval_s=interval_s)
    held = next(part.holding([Sampling(frames=3).sample(part)]))
    for source in (part, held):
        assert list(map(frame_number, sampled(source, 3))) == numbers


def test_a_recording_is_hashed_and_probed_once_for_all_its_windows(tmp_path, monkeypatch):
    video, calls = write_numbered_video(tmp_path / "a.mp4", 20, fps=2), []
    for module, name in ((hashes, "hash_file"), (timeline, "read_packet_table")):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, real=real, **k: calls.append(real) or real(*a, **k)
        )
    whole = Clip.of(video)
    windows = [whole.model_copy(update={"interval_s": (n, n + 1)}) for n in range(10)]
    fill_cache(
        cache := Cache("samples", tmp_path), map(Sampling(frames=2).sampling_job, windows), ""
    )
    assert (len(calls), len(list(cache.entries()))) == (2, 10)
    assert content_key(whole) == content_key({"sha256": whole.sha256})


def test_a_large_file_s_hash_is_kept_until_it_is_written_to(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path))
    monkeypatch.setattr(hashes, "_WORTH_AN_ENTRY_BYTES", 0)
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    monkeypatch.setattr(hashes, "_hash_once", hashes._hash)  # as in a later process
    (file := tmp_path / "a.mp4").write_bytes(b"old")
    old = hashes.hash_content(file, keep=True)
    monkeypatch.setattr(hashes, "hash_file", lambda _: "hashed again")
    assert hashes.hash_content(file) == old
    file.write_bytes(b"newer")
    assert hashes.hash_content(file) == "hashed again"


def test_a_folder_s_frames_are_in_natural_order_and_of_one_size(tmp_path):
    for n in range(12):
        Image.fromarray(numbered_frame(n, 96 + 12 * n, 64 + 8 * n)).save(tmp_path / f"f{n}.png")
    (tmp_path / "._f1.png").touch()
    frames = sampled(Footage(tmp_path, interval_s=(4, 6), frame_rate=2), 4)
    assert list(map(frame_number, frames)) == [8, 9, 10, 11]
    assert {frame.shape for frame in frames} == {(64, 96, 3)}


def test_a_still_is_upright_and_gives_one_object(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(numbered_frame(5))).save(still := tmp_path / "a.jpg", exif=exif)
    first, *others = sampled(Footage(still), 3)
    assert frame_number(first) == 5
    assert all(other is first for other in others)
    stream = Stream(frames=3, crop="none", size=16, backbone=None)
    assert read_streams(Clip.of(still).open(), {"a": stream})["a"].shape == (3, 16, 16, 3)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.full((4, 4), 2**15, np.uint16)).save(tmp_path / "a.png")
    assert set(sampled(Footage(tmp_path / "a.png"), 1)[0].ravel()) == {128}
