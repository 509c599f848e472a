"""Lay out the WACV 2016 engagement stills as a dataset. docs/results.md has their source.

python -m benchmarks.wacv CLONE/dataset OUT
"""

import re
import sys
from pathlib import Path

import cv2

SIDE_PX = 100


def lay_out(source: Path, out: Path) -> None:
    out.mkdir(parents=True)
    rows = ["file,label,subject\n"]
    for file in sorted(source.glob("*/img*_*.jpg")):
        person, frame = map(int, re.findall(r"\d+", file.stem))
        picture = cv2.imread(str(file))
        # A first frame often shows someone else, and other sizes lean to the lowest level.
        if frame > 1 and picture.shape[:2] == (SIDE_PX, SIDE_PX):
            # The crops are tighter than a face detector expects.
            padded = cv2.copyMakeBorder(picture, *[SIDE_PX // 4] * 4, cv2.BORDER_REPLICATE)
            cv2.imwrite(str(out / (name := f"{len(rows):04}.png")), padded)
            rows.append(f"{name},{file.parent.name},{person}\n")
    (out / "labels.csv").write_text("".join(rows))


if __name__ == "__main__":
    lay_out(*map(Path, sys.argv[1:]))
