"""Draw the README's picture: a gallery of the synthetic demo's people, as `predict` sees it.

python -m benchmarks.readme_picture  # in the repository, after `make repro`
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import engagement
from engagement.recordings.batch import predict_to_file
from tests.faces.scenes import gallery
from tests.videos import write_video

PICTURE, FRAMES, WINDOWS = Path("docs/timeline.png"), 30, 12


def takes(clips: pd.DataFrame, seed: int) -> list[np.ndarray]:
    """One person's clips, each for two windows."""
    paths = clips.path.sample(WINDOWS // 2, replace=True, random_state=seed)
    played = (engagement.sample_frames(Path("data/demo") / path, FRAMES) for path in paths)
    return [frame for frames in played for frame in (*frames, *frames[::-1])]


if __name__ == "__main__":
    clips = pd.read_csv("data/index/videos.csv").merge(pd.read_csv("data/index/labels.csv"))
    clips = clips[clips.label > 1]  # the lower levels sit elsewhere, like someone new
    tiles = [takes(own, subject) for subject, own in list(clips.groupby("subject"))[-3:]]
    with tempfile.TemporaryDirectory() as scratch:
        frames = (gallery(pictures, 3, 6)[0] for pictures in zip(*tiles, strict=True))
        video = write_video(Path(scratch, "synthetic_call.mp4"), frames, fps=15)
        predictors = {"pooled": engagement.Predictor("models/pooled")}
        predict_to_file(predictors, [video], Path(scratch, "windows.csv"), plots=Path(scratch))
        Image.open(video.with_suffix(".png")).convert("RGB").quantize(128).save(
            PICTURE, optimize=True
        )
