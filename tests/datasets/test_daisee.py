import hashlib
from dataclasses import replace

import pytest

from engagement.datasets.audit import Audit, describe_audit
from engagement.datasets.readers.daisee import OFFICIAL, TARGETS
from engagement.runtime.errors import UserError
from tests.datasets.daisee_tree import write_daisee_tree
from tests.datasets.support import check_bytes, index, left_out, never_check, rows_of


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    root = tmp_path_factory.mktemp("daisee")
    return root, write_daisee_tree(root)


@pytest.fixture
def official(full_size, monkeypatch):
    """The generated tree, with its label files' hashes in place of the real ones."""
    root, _ = full_size
    for split, facts in OFFICIAL.items():
        content = (root / "Labels" / f"{split.title()}Labels.csv").read_bytes()
        sha256 = hashlib.sha256(content).hexdigest()
        monkeypatch.setitem(OFFICIAL, split, replace(facts, sha256=sha256))
    return root


@pytest.fixture
def small(tmp_path):
    return write_daisee_tree(tmp_path, scale=0.005)


def expected_manifest(written, target="engagement", prefix=""):
    return sorted(
        [row["clip_id"], prefix + row["path"], row["subject"], row["split"], row[target]]
        for row in written.rows
    )


def test_a_download_with_the_real_counts(full_size):
    root, written = full_size
    found = index(root)
    audit = found.audit
    assert rows_of(found) == expected_manifest(written)
    assert (found.classes, found.ordered, audit.format) == (["0", "1", "2", "3"], True, "daisee")
    assert {split: list(row.values()) for split, row in audit.by_split_and_class.items()} == {
        "train": [34, 213, 2616, 2494],
        "validation": [23, 143, 813, 450],
        "test": [4, 84, 882, 814],
    }
    assert [len(names) for names in audit.subjects_by_split.values()] == [69, 19, 21]
    assert audit.left_out_counts() == {
        "missing": 1,
        "damaged": 0,
        "unlabelled": 497,
        "dropped": 0,
        "disputed": 0,
        "misnamed": 0,
    }
    assert left_out(found) == [
        (written.missing, "missing"),
        *((path, "unlabelled") for path in sorted(written.unlabelled)),
    ]
    assert Audit.model_validate_json(audit.model_dump_json()) == audit
    assert str(root) not in audit.model_dump_json()

    # The labels are made up, so right counts alone must not pass for the real thing.
    assert not audit.official_daisee
    short, full = describe_audit(audit, full=False), describe_audit(audit, full=True)
    assert "the test label file has the official counts, but other bytes" in short
    assert "and 487 more" in short
    assert "shortened" in short
    assert "shortened" not in full
    assert all(path in full for path in written.unlabelled)
    last_screen = "\n".join(full.splitlines()[-24:])
    assert "8,570 usable clips" in last_screen
    assert "Left out: 1 missing, 497 unlabelled." in last_screen


def test_the_official_release_is_recognised(official):
    audit = index(official).audit
    assert audit.official_daisee
    assert audit.notes[:3] == [
        f"Labels/{split}Labels.csv: used 'ClipID' as the file, 'Engagement' as the label, "
        "'Boredom' as the target boredom, 'Confusion' as the target confusion, "
        "'Frustration' as the target frustration; ignored no column."
        for split in ("Train", "Validation", "Test")
    ]
    assert not any("Unlike" in note for note in audit.notes)
    assert "Labels and counts match the official" in describe_audit(audit, full=False)


def test_official_labels_with_further_clips_lost_are_not_the_release(official):
    def first_is_damaged(paths):
        first, *others = check_bytes(paths)
        return [replace(first, problem="is truncated"), *others]

    audit = index(official, check=first_is_damaged).audit
    assert not audit.official_daisee
    assert "Unlike the official release: 2 labelled clips are not usable." in audit.notes


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "rewrite",
    [str, lambda text: text.replace(",", ";"), lambda text: text.split("\n", 1)[1]],
    ids=["as downloaded", "semicolons", "no header"],
)
def test_every_target_in_the_copies_that_circulate(tmp_path, small, target, rewrite):
    for table in (tmp_path / "Labels").iterdir():
        table.write_text(rewrite(table.read_text()))
    found = index(tmp_path, target=target)
    assert rows_of(found) == expected_manifest(small, target)
    assert list(found.targets) == [target, *(other for other in TARGETS if other != target)]
    for other in set(TARGETS) - {target}:
        assert list(found.labels[f"label_{other}"]) == [
            r[4] for r in expected_manifest(small, other)
        ]
    assert (small.missing, "missing") in left_out(found)


def test_other_spellings_and_a_root_one_level_too_high(tmp_path):
    folders = ("Dataset", "Training", "Validation", "Testing")
    written = write_daisee_tree(tmp_path / "DAiSEE", scale=0.005, folders=folders)
    assert rows_of(index(tmp_path)) == expected_manifest(written, prefix="DAiSEE/")


def test_a_flattened_copy_takes_subjects_from_the_names(tmp_path, small):
    for row in small.rows:
        (tmp_path / row["path"]).rename(tmp_path / f"{row['clip_id']}.mp4")
    subjects = index(tmp_path).labels["subject"].tolist()
    assert subjects == [row[2] for row in expected_manifest(small)]


def test_a_subset_says_how_it_differs_unless_it_is_synthetic(tmp_path, small):
    assert (
        "Unlike the official release: test has 2 subjects, not 21." in index(tmp_path).audit.notes
    )
    (tmp_path / "SYNTHETIC.txt").touch()
    audit = index(tmp_path).audit
    assert audit.synthetic
    assert "official" not in describe_audit(audit, full=True)


def test_a_missing_label_file_is_named(tmp_path, small):
    (tmp_path / "Labels/TestLabels.csv").unlink()
    with pytest.raises(UserError, match=r"Labels/TestLabels\.csv, but .* has none"):
        index(tmp_path, check=never_check)


def test_two_downloads_under_one_root_are_ambiguous(tmp_path, small):
    write_daisee_tree(tmp_path / "again", scale=0.005)
    with pytest.raises(UserError, match=r"again/Labels/TrainLabels\.csv"):
        index(tmp_path, check=never_check)


def test_a_level_outside_the_scale_is_named(tmp_path, small):
    with (tmp_path / "Labels/TestLabels.csv").open("a") as table:
        table.write("3900009999.avi,0,4,0,0\n")
    with pytest.raises(UserError, match=r"TestLabels\.csv, line \d+: the level is '4'"):
        index(tmp_path, check=never_check)
