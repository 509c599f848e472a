"""Decode, augment and crop each clip of a stream, and run its backbone."""

from engagement.features.backbone import find_backbone
from engagement.features.extraction import record_features
from engagement.features.jobs import stream_jobs
from engagement.features.pixels import record_crops
from engagement.features.settings import StreamRecord, StreamSettings
from engagement.project import paths
from engagement.project.params import read_param
from engagement.project.stage import run_stage
from engagement.runtime.cache import Cache
from engagement.storage.incremental import update_store
from engagement.storage.store import read_description, write_store


def main(name: str) -> None:
    preset = read_param("preset", str)
    stream = read_param(f"streams.{name}", StreamSettings)
    backbone = None
    if chosen := stream.backbone_given(read_param(f"presets.{preset}.backbone", str | None)):
        backbone = find_backbone(chosen, stream.size, grid=stream.grid, layer=stream.layer)
    record = StreamRecord(
        **stream.model_dump(exclude={"frames", "backbone"}),
        **read_description(paths.SAMPLES / name)["settings"],
        **read_description(paths.FACES / name)["settings"],
        backbone=backbone.name if backbone else None,
        weights_sha256=backbone.weights_sha256 if backbone else None,
    ).model_dump()

    folder, label = paths.FEATURES / name, f"features@{name}"
    if backbone:
        jobs = stream_jobs(name, stream, record_features, backbone=backbone)
        update_store(folder, Cache("features"), jobs, label, record, threads=True)
    else:
        # Pixels must never reach a remote, so only their keys are stored. Training makes them.
        keys = {clip: job.key for clip, job in stream_jobs(name, stream, record_crops).items()}
        write_store(folder, keys, lambda _: {}, record)
        print(f"{label}: {len(keys)} clips listed; their crops are made when a model reads them")


if __name__ == "__main__":
    run_stage(main)
