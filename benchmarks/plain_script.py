"""ViBED-Net's feature extraction as its paper describes it, written the usual way.

Usage: python -m benchmarks.plain_script BATCH_SIZE OUT_FOLDER [VIDEO...]
"""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from engagement.runtime.weights import find_weights

BACKBONE = "tf_efficientnetv2_s.in21k_ft_in1k"
FRAMES, SIZE = 60, 224
ON_GPU = torch.cuda.is_available() and os.environ.get("ENGAGEMENT_DEVICE") != "cpu"
DEVICE = "cuda" if ON_GPU else "cpu"


def load_backbone():
    downloaded = {"file": str(find_weights(BACKBONE))}  # so that no request to the hub is timed
    network = timm.create_model(BACKBONE, True, pretrained_cfg_overlay=downloaded, num_classes=0)
    return network.eval().to(DEVICE)


def read_frames(path):
    capture = cv2.VideoCapture(str(path))
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    for number in np.linspace(0, count - 1, FRAMES).astype(int):
        capture.set(cv2.CAP_PROP_POS_FRAMES, number)
        found, frame = capture.read()
        if found:
            yield frame


def largest_face(cascade, frame):
    faces = cascade.detectMultiScale(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), 1.1, 5)
    if not len(faces):
        return frame
    x, y, width, height = max(faces, key=lambda face: face[2] * face[3])
    return frame[y : y + height, x : x + width]


@torch.inference_mode()
def embed(backbone, pictures, batch_size):
    resized = [cv2.cvtColor(cv2.resize(p, (SIZE, SIZE)), cv2.COLOR_BGR2RGB) for p in pictures]
    # Permuted like this the batch is channels-last, which is the faster layout for the baseline.
    pixels = torch.from_numpy(np.stack(resized)).to(DEVICE).permute(0, 3, 1, 2) / 127.5 - 1
    return torch.cat([backbone(batch) for batch in pixels.split(batch_size)]).cpu().numpy()


def main(batch_size, out, *videos):
    backbone = load_backbone()
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    for video in map(Path, videos):
        frames = list(read_frames(video))
        faces = [largest_face(cascade, frame) for frame in frames]
        scene, face = (embed(backbone, pictures, int(batch_size)) for pictures in (frames, faces))
        np.savez(Path(out) / video.stem, scene=scene, face=face)


if __name__ == "__main__":
    main(*sys.argv[1:])
