"""Extraction and training on a GPU. The clips are the demo's, enlarged, so no data is needed."""

import tempfile
from pathlib import Path

import cv2

import engagement
from benchmarks import training
from benchmarks.clips import paper_streams
from benchmarks.cpu_ceiling import clips_per_second
from benchmarks.tables import print_table, spread
from engagement.datasets.demo import render_demo
from engagement.datasets.settings import DemoSettings
from engagement.runtime.devices import devices
from engagement.runtime.environment import worker_count
from tests.videos import write_video


def enlarged_demo(folder: Path) -> list[Path]:
    render_demo(folder, DemoSettings(duration_s=10, fps=30))
    return [
        write_video(
            folder / clip.name,
            (cv2.resize(frame, (640, 480)) for frame in engagement.sample_frames(clip, 300)),
        )
        for clip in sorted(folder.rglob("*.mp4"))[:4]
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        clips = enlarged_demo(Path(scratch)) * worker_count()
        feeder = paper_streams()[0].load_encoder().feeder
        rates = [clips_per_second(clips, feeder) for _ in range(4)][1:]  # the first warms up
        title = f"Both streams on {', '.join(devices())}, with {worker_count()} cores"
        print_table(title, [{"Clips a second": spread(rates)}])
        training.run(None, Path(scratch), repeats=20)
