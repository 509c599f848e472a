from collections import Counter

import pytest

from engagement import UserError
from engagement.datasets.checks import VideoCheck
from engagement.datasets.index import index_dataset
from engagement.datasets.settings import DatasetSettings, SplitSettings
from tests.datasets.daisee_tree import write_daisee_tree


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("daisee")
    write_daisee_tree(root, scale=0.1)
    return root


def index(root, subset, folds=1):
    """With the videos that were checked. One of the tree's clips is missing, which is allowed."""
    checked = []

    def check(videos):
        checked.extend(videos)
        return [VideoCheck(str(video), 10.0, "") for video in videos]

    dataset = DatasetSettings(subset=subset, max_left_out=0.002)
    return index_dataset(root, dataset, SplitSettings(folds=folds), check), checked


@pytest.mark.parametrize("folds", [1, 3])
def test_a_subset_is_whole_people_in_their_own_splits_and_a_larger_one_holds_it(tree, folds):
    whole, _ = index(tree, None, folds)
    before = set()
    for size in (3, 4, 7):
        part, checked = index(tree, size, folds)
        people = set(part.labels.subject)
        assert len(people) == part.audit.subset == size
        assert len(part.folds.merge(whole.folds)) == folds * whole.labels.subject.isin(people).sum()
        assert len(part.folds.groupby(["fold", "split"])) == 3 * folds
        assert sorted(checked) == sorted(tree / path for path in part.videos.path)
        assert part.audit.notes[0].startswith("SUBSET")
        assert before < people
        before = people


def test_each_split_gives_its_share(tree):
    clips = index(tree, 7)[0].manifest().drop_duplicates("subject")
    assert Counter(clips.split) == {"train": 4, "validation": 1, "test": 2}


def test_a_subset_of_everyone_is_the_dataset(tree):
    assert index(tree, 1000)[0].audit == index(tree, None)[0].audit


def test_a_subset_must_fill_every_split(tree):
    with pytest.raises(UserError, match="subset is 4, but it takes 5"):
        index(tree, 4, folds=5)
