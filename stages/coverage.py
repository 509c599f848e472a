"""Report the share of frames with a face, by split, class and subject."""

import pandas as pd

from engagement.evaluation.coverage import COLUMNS, describe_coverage, face_coverage
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.storage.dataset import read_labelled_folds
from engagement.storage.store import ClipStore
from engagement.storage.tables import write_table


def main() -> None:
    clips = read_labelled_folds().query("fold == 0")
    tables = [
        face_coverage(name, ClipStore.open(paths.FACES / name), clips)
        for name, stream in read_param("streams", dict).items()
        if stream["crop"] != "none"
    ]
    coverage = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    write_table(paths.COVERAGE, coverage)
    print(describe_coverage(coverage))


if __name__ == "__main__":
    run_stage(main)
