import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import engagement
from engagement.store.shards import ClipName, ClipStore, write_store
from engagement.store.tables import read_table, write_table
from tests.projects import CLIPS, Project


def store(folder, names):
    keys = {ClipName(name): str(number) for name, number in names.items()}
    write_store(folder, keys, lambda key: {"value": np.full(3, int(key))})
    return Project(folder).hashes(".")


def test_one_more_clip_changes_one_shard_whatever_the_order(tmp_path):
    names = {f"é/{number}": number for number in range(200)}
    before = store(tmp_path / "a", names)
    after = store(tmp_path / "b", {"new": 7} | dict(reversed(names.items())))
    assert sum(before[file] != after[file] for file in after if file.endswith(".h5")) == 1
    assert ClipStore.open(tmp_path / "b")[ClipName("é/12")]["value"].tolist() == [12] * 3


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [("store.json", '{"format_version": 3}', "newer engagement"), ("*.h5", "", "damaged")],
)
def test_an_unreadable_store_is_explained(tmp_path, file, content, message):
    store(tmp_path / "a", {"clip": 1})
    next((tmp_path / "a").glob(file)).write_text(content)
    with pytest.raises(engagement.UserError, match=message):
        ClipStore.open(tmp_path / "a")


@given(st.floats(0, 0.999))
def test_a_changed_byte_anywhere_in_a_shard_is_noticed(tmp_path_factory, share):
    store(folder := tmp_path_factory.mktemp("store"), {"clip": 1})
    content = bytearray((shard := next(folder.glob("*.h5"))).read_bytes())
    content[int(share * len(content))] ^= 255
    shard.write_bytes(content)
    with pytest.raises(engagement.UserError, match=f"{shard.name} is missing or damaged"):
        ClipStore.open(folder)


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_a_stream_opens_by_clip_id_in_dataloader_workers(built, start):
    stream = engagement.open_stream("face", built.folder)
    expected = np.stack([stream[clip_id] for clip_id in stream])
    loader = torch.utils.data.DataLoader(
        stream, batch_size=8, sampler=list(stream), num_workers=2, multiprocessing_context=start
    )
    assert expected.shape == (CLIPS, 3, 1280)
    assert np.array_equal(torch.cat(list(loader)), expected)


@given(st.lists(st.text("=+-@'\t\n\",0.1aNé ", min_size=1), min_size=1))
def test_text_survives_a_table_and_is_no_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table(path, pd.DataFrame({"number": -1.5, "text": texts}))
    table = read_table(path, numbers="number")
    assert (list(table.text), set(table.number)) == (texts, {-1.5})
    for cell in pd.read_csv(path, dtype=str, keep_default_na=False).text:
        assert cell[0] not in "=+@\t"
        assert cell[0] != "-" or float(cell) <= 0
