import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engagement import UserError
from engagement.datasets.clip import Clip
from engagement.faces.person import Person
from engagement.runtime.executor import map_unordered, open_executor
from engagement.runtime.files import hash_file, replace_folder
from engagement.store.cache import Cache, content_key
from engagement.store.fingerprints import Code
from engagement.store.jobs import fill_cache
from engagement.streams.stream import Sampling, Stream
from tests.projects import BACKBONE, Project
from tests.videos import write_numbered_video

KEY = content_key("anything")


@given(st.integers(0, 150), st.booleans())
def test_any_damage_reads_as_a_miss(tmp_path_factory, place, cut):
    cache = Cache("faces", tmp_path_factory.getbasetemp())
    cache.write(KEY, {"boxes": np.arange(12.0)})
    assert cache.read(KEY)["boxes"].tolist() == list(range(12))
    (entry,) = cache.entries()
    content = bytearray(entry.read_bytes())
    content[place] ^= 1
    entry.write_bytes(content[:place] if cut else content)
    assert cache.read(KEY) is None


def test_pruning_keeps_what_is_in_use(tmp_path):
    cache = Cache("features", tmp_path)
    for name in ("used", "unused"):
        cache.write(content_key(name), {"features": np.zeros(250_000)})
    for entry in cache.entries():
        os.utime(entry, (0, 0))
    cache.read(content_key("used"))
    (mine := tmp_path / "features/01/mine.npy").parent.mkdir(exist_ok=True)
    mine.touch()
    os.utime(mine, (0, 0))
    variables = {"ENGAGEMENT_CACHE": str(tmp_path)}
    run = Project(tmp_path).run("engagement", "cache", "--prune", "30", variables=variables)
    assert "1 entries         2.0 MB  (2.0 MB freed)" in run.text
    assert cache.read(content_key("used"))
    assert mine.exists()


def test_keys_tell_shapes_and_types_apart():
    arrays = [np.zeros(4, np.uint8), np.zeros((2, 2), np.uint8), np.zeros(4, np.int8)]
    assert len(set(map(content_key, arrays))) == 3


def test_a_result_is_never_cached_under_another_video_s_hash_or_other_code(tmp_path):
    video = write_numbered_video(tmp_path / "a.mp4", 5)
    cache = Cache("samples", tmp_path)
    job = Sampling(frames=2).sampling_job(Clip(video=video, sha256=hash_file(video)))
    with pytest.raises(UserError, match="has changed since it was listed"):
        fill_cache(cache, [replace(job, clip=Clip(video=video, sha256="0" * 64))], "sample")
    with pytest.raises(UserError, match="Restart the workers"):
        fill_cache(cache, [replace(job, code=Code({"sample": "old"}, {}))], "sample")
    assert not list(cache.entries())


def test_one_worker_takes_several_stills_at_once(tmp_path):
    clip = Clip.of(write_numbered_video(tmp_path / "a.mp4", 5))
    stream, person = Stream(frames=3, crop="none", backbone=BACKBONE), Person.nobody(np.zeros(1), 0)
    pair = threading.Barrier(2, timeout=60)

    def meet(*_):
        return {"place": np.array(pair.wait())}

    jobs = [stream.encoding_job(clip, np.full(3, t), None, None, person) for t in (0, 0.1)]
    fill_cache(cache := Cache("crops", tmp_path), [replace(job, work=meet) for job in jobs], "")
    assert len(list(cache.entries())) == 2


def test_a_dead_worker_is_explained():
    with pytest.raises(UserError, match="worker process died"), open_executor() as executor:
        list(map_unordered(executor, os._exit, [1]))


def test_a_failed_rewrite_keeps_the_old_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()
    with pytest.raises(ZeroDivisionError), replace_folder(tmp_path / "out") as partial:
        (partial / "new").write_text(str(1 / 0))
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "old"]
