"""Finding Face Landmarker's networks: in the weights folder, or else from Google."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path

from engagement.runtime.environment import cache_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file, write_atomically

NAME = "face_landmarker.task"
URL = f"https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/{NAME}"
SHA256 = "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff"
TIMEOUT_S = 20


def find_task_file(folder: Path) -> Path:
    """`folder` is the user's weights folder. A download is kept in the clip cache's folder."""
    own, kept = folder / NAME, cache_folder() / "weights" / NAME
    remedy = f"Download {URL} on another machine, and save it as {own}"
    if own.is_file():
        if hash_file(own) != SHA256:
            raise UserError(f"{own} is damaged, or is another version: its hash differs. {remedy}")
        return own
    if not kept.is_file() or hash_file(kept) != SHA256:
        try:
            with urllib.request.urlopen(URL, timeout=TIMEOUT_S) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            raise UserError(f"{NAME} could not be downloaded ({error}). {remedy}") from error
        if hashlib.sha256(content).hexdigest() != SHA256:
            raise UserError(f"The download of {NAME} has the wrong hash. {remedy}")
        write_atomically(kept, content)
    return kept
