"""`engagement predict` on galleries of real clips, against each tile alone."""

import math
import shutil
from itertools import chain, cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import engagement
from benchmarks.clips import FPS, task_file
from benchmarks.long_video import repeat_segment
from benchmarks.measuring import timed
from benchmarks.tables import print_table
from engagement.faces.boxes import centres, holds
from engagement.recordings.predictor import BOX, predict_together
from engagement.video.decoding.frames import read_frames
from engagement.video.decoding.timeline import probe
from tests.projects import BACKBONE, Project
from tests.videos import write_video

WIDTH, HEIGHT, ACTORS = 1920, 1080, 10
SEGMENT_S = 20
QUICK = {"preset": "superfast"}
SCENE = {"frames": 8, "crop": "none", "size": 224, "backbone": BACKBONE}


def train_models(videos: Path, folder: Path) -> Project:
    """`behaviour`, and a linear model of the scene, on java_sed."""
    engagement.init(folder / "project", dataset=videos / "java_sed", models=["behaviour"])
    project = Project(folder / "project")
    shutil.copy(task_file(), project / "weights")
    scene = {"streams": ["scene"], "network": {"name": "pooled"}}
    project.set_params({"streams.scene": SCENE, "models.scene": scene})
    project.run("dvc", "repro", "train@behaviour", "train@scene")
    return project


def tiles_of(count: int) -> np.ndarray:
    """int (count, 4): 4:3 pictures in a square grid, with black bars between them."""
    columns = math.isqrt(count)
    height = HEIGHT // columns
    width, (rows, places) = height * 4 // 3, np.divmod(np.arange(count), columns)
    lefts, tops = (2 * places + 1) * WIDTH // columns // 2 - width // 2, rows * height
    return np.column_stack([lefts, tops, lefts + width, tops + height])


def tile_frames(videos: Path, number: int, tile: np.ndarray):
    """One actor's takes, joined. Past ten tiles, the actors return with other takes."""
    turn, actor = divmod(number, ACTORS)
    takes = sorted((videos / "java_sed/clips").glob(f"{actor + 1:02}-*.mp4"))
    takes = islice(cycle(takes), 5 + 6 * turn, None)
    frames = chain.from_iterable(read_frames(take, probe(take).times_s) for take in takes)
    return (cv2.resize(frame, tile[2:] - tile[:2]) for frame in islice(frames, SEGMENT_S * FPS))


def write_gallery(videos: Path, path: Path, tiles: np.ndarray) -> Path:
    def joined(pictures):
        frame = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        for picture, (left, top, right, bottom) in zip(pictures, tiles, strict=True):
            frame[top:bottom, left:right] = picture
        return frame

    together = zip(*(tile_frames(videos, *tile) for tile in enumerate(tiles)), strict=True)
    return write_video(path, map(joined, together), fps=FPS, options=QUICK)


def galleries(videos: Path, folder: Path, repeats: int) -> None:
    project, names = train_models(videos, folder), ["behaviour", "scene"]
    predictors = [
        engagement.Predictor(project / "models" / name, weights=project / "weights")
        for name in names
    ]
    rows = []
    for count in (4, 9, 25):
        tiles = tiles_of(count)
        found = predict_together(predictors, write_gallery(videos, folder / "all.mp4", tiles))
        windows = [own.windows.dropna(subset="label") for own in found]
        places = holds(tiles[:, None], centres(windows[0][BOX].to_numpy(float))).argmax(axis=0)
        pairs = pd.DataFrame({"person": windows[0].person, "tile": places}).drop_duplicates()
        differences = {name: [] for name in names}
        for person, tile in pairs.to_numpy():
            frames = tile_frames(videos, tile, tiles[tile])
            alone = write_video(folder / "alone.mp4", frames, fps=FPS, options=QUICK)
            expected = predict_together(predictors, alone)
            for name, own, (single, _) in zip(names, windows, expected, strict=True):
                ours, theirs = (
                    table.groupby("start_s").first().filter(like="p_")
                    for table in (own[own.person == person], single)
                )
                differences[name].append((ours - theirs).abs().mean(axis=None))
        rows.append(
            {
                "Tiles": count,
                "Numbers given": found[0].windows.person.nunique(),
                "Numbers seen in two tiles": pairs.person.duplicated().sum(),
                **{
                    f"`{name}`: difference (worst)": f"{np.mean(own):.3f} ({max(own):.3f})"
                    for name, own in differences.items()
                },
            }
        )
    print_table("Galleries", rows)


def predict_nine(videos: Path, folder: Path, lengths: list[int]):
    """For each length in minutes, the timing of `predict` and how many people it found."""
    project = train_models(videos, folder)
    segment = write_gallery(videos, folder / "segment.mp4", tiles_of(9))
    for minutes in lengths:
        repeat_segment(segment, video := folder / "long.mp4", minutes * 60 // SEGMENT_S)
        options = "--model", "models/behaviour", "--out", folder / "windows.csv"
        timing = timed("engagement", "predict", video, *options, cwd=project.folder)
        yield minutes, pd.read_csv(folder / "windows.csv").person.nunique(), timing


def gallery_speed(videos: Path, folder: Path, repeats: int) -> None:
    ((minutes, people, timing),) = predict_nine(videos, folder, [10])
    row = {"Minutes": minutes, "People found": people, "Seconds": round(timing.seconds)}
    row["Against real time"] = f"{60 * minutes / timing.seconds:.1f}×"
    print_table("A gallery's speed", [row])


def gallery_memory(videos: Path, folder: Path, repeats: int) -> None:
    rows = [
        {"Minutes": minutes, "People found": people, "Peak MB": round(timing.peak_mb)}
        for minutes, people, timing in predict_nine(videos, folder, [6, 60])
    ]
    print_table("A gallery's memory", rows)
