"""A stream: the one way from a clip to an array over time.

It samples frames, follows the face of the clip's person, makes pixels and encodes them. Each step
has a record with only the settings that decide it, so the pipeline can cache the steps apart.
`Stream` is all of them.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from engagement.datasets.clip import Clip
from engagement.faces.detector import DETECTORS, detector_for
from engagement.faces.follow import follow_face
from engagement.faces.person import Person
from engagement.faces.settings import DetectorSettings
from engagement.faces.track import FaceTrack
from engagement.runtime.environment import cache_folder
from engagement.runtime.errors import UserError
from engagement.runtime.files import hash_file
from engagement.runtime.registry import PartSettings, Registry
from engagement.runtime.settings import Settings
from engagement.runtime.weights import weights_folder
from engagement.store.cache import Arrays, as_array, content_key
from engagement.store.fingerprints import Code
from engagement.store.jobs import Job
from engagement.streams.effects import Recipe
from engagement.streams.people import choose_person
from engagement.streams.pixels import render_frames
from engagement.video.footage import Footage
from engagement.video.sampling import sample_times

FrameCount = Annotated[int, Field(ge=1, le=4096, strict=True)]


class EncoderSettings(PartSettings):
    gives: ClassVar[Literal["features", "pixels"]] = "features"
    has_gaps: ClassVar[bool] = False
    """Whether NaN marks what could not be measured. Networks then scale and mask the stream."""
    stills_per_core: ClassVar[int] = 1
    """How many stills to encode at once on each core."""

    @property
    def columns(self) -> list[str] | None:
        """A name for each feature, if they have names."""
        return None

    @property
    def reads_table(self) -> str | None:
        """The toolkit whose table of the clip decides the features, if any."""
        return None

    def weight_files(self, folder: Path) -> list[Path]:
        """The files whose content decides the features. `folder` holds the user's own."""
        return []

    def illustrate(self, view: View, weights: Path | None) -> dict[str, list[np.ndarray]]:
        """Rows for `inspect`, by caption: a uint8 (height, width, 3) RGB picture for each time.

        It is here and not on `Encoder`, so that drawing loads no weights that it does not use.
        """
        return {}

    def with_backbone(self, substitute: str) -> Self:
        """These settings under a preset that names another backbone."""
        return self


class Encoder:
    """Built once in each process, and then called from many threads."""

    made_on = "cpu, float32"
    """The kind of device and the precision, which are stored beside each clip's features."""

    def __init__(self, settings: EncoderSettings, stream: Encoding) -> None:
        self.settings = settings

    def encode(self, view: View) -> np.ndarray:
        """(frames, width), with the same width for every clip."""
        raise NotImplementedError


ENCODERS = Registry[Encoder]("encoder", "engagement.streams.encoders", EncoderSettings)
_encoders: dict[str, Encoder] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class View:
    """What one stream sees of a clip."""

    stream: Encoding
    footage: Footage
    times_s: np.ndarray
    track: FaceTrack | None
    recipe: Recipe | None = None

    def of(self, person: Person) -> View:
        """Only their scene, and in place of each frame that is hidden, the nearest that is not."""
        frames = np.arange(len(self.times_s))
        if len(shown := frames[~person.hidden(self.times_s)]):
            frames = shown[np.searchsorted((shown[1:] + shown[:-1]) / 2, frames)]
        track = self.track and FaceTrack(self.track.boxes[frames], self.track.found[frames])
        return replace(
            self,
            footage=self.footage.within(person.scene),
            times_s=self.times_s[frames],
            track=track and track.moved(-person.offset),
        )

    def pictures(self) -> Iterator[np.ndarray]:
        """uint8 (size, size, 3) RGB for each time: augmented, cropped and resized."""
        frames, boxes = self.footage.frames(self.times_s), self.track.boxes if self.track else None
        return render_frames(frames, boxes, self.stream.size, self.stream.margin, self.recipe)


class Sampling(Settings):
    frames: FrameCount

    def sample(self, footage: Footage) -> np.ndarray:
        """float64 (frames,): seconds from the first frame."""
        return sample_times(footage.timeline, self.frames)

    def sampling_job(self, clip: Clip) -> Job:
        return Job(
            _sample, Code.of("sample"), clip.with_table(None), (Sampling(frames=self.frames),)
        )


class Following(Settings):
    detector: (
        Annotated[SerializeAsAny[DetectorSettings], BeforeValidator(DETECTORS.parse)] | None
    ) = None

    def follow(
        self, footage: Footage, times_s: np.ndarray, person: Person | None = None
    ) -> FaceTrack | None:
        """The person's face, in pixels of the whole frame. By default it is the clip's person."""
        if not self.detector:
            return None
        person = person or choose_person(footage).person
        frames, detector = footage.within(person.scene).frames(times_s), detector_for(self.detector)
        return follow_face(frames, detector, person.guide(times_s)).moved(person.offset)

    def following_job(self, clip: Clip, times_s: np.ndarray, person: Person) -> Job:
        step = Following(detector=self.detector)
        return Job(_follow, Code.of("follow", step), clip.with_table(None), (step, times_s, person))


class Encoding(Settings):
    size: int = Field(224, ge=16, le=1024)
    margin: float = Field(0.0, ge=-0.4, le=2)
    encoder: Annotated[SerializeAsAny[EncoderSettings], BeforeValidator(ENCODERS.parse)]
    weights_sha256: str | None = None
    # Places differ between machines, so they are neither stored nor part of a key.
    weights: tuple[Path, ...] = Field((), exclude=True)
    cache: Path | None = Field(None, exclude=True)

    def with_weights(self, folder: Path | None = None) -> Self:
        """Find the weights on this machine. A stored stream must have its original ones."""
        files = tuple(self.encoder.weight_files(weights_folder(folder)))
        hashes = list(map(hash_file, files))
        sha256 = content_key(hashes) if len(hashes) > 1 else next(iter(hashes), None)
        if self.weights_sha256 not in (None, sha256):
            raise UserError(
                f"{files[0]} is not the file that the model was trained on. Save the one whose "
                f"SHA-256 is {self.weights_sha256} in {weights_folder(folder)}"
            )
        found = {"weights": files, "weights_sha256": sha256, "cache": cache_folder()}
        return self.model_copy(update=found)

    def load_encoder(self) -> Encoder:
        key = content_key(self.encoder, self.size, self.weights_sha256)
        with _loading:
            if key not in _encoders:
                _encoders[key] = ENCODERS.build(self.encoder, self)
        return _encoders[key]

    def encode(
        self,
        footage: Footage,
        times_s: np.ndarray,
        track: FaceTrack | None,
        recipe: Recipe | None = None,
        person: Person | None = None,
    ) -> np.ndarray:
        """float16 (frames, width) features, or uint8 (frames, size, size, 3) pixels."""
        view = View(self, footage, times_s, track, recipe)
        values = np.asarray(self.load_encoder().encode(view.of(person) if person else view))
        if self.encoder.gives == "pixels":
            return values
        known = np.nan_to_num(values, posinf=np.inf) if self.encoder.has_gaps else values
        fits = (np.abs(known) <= np.finfo(np.float16).max).all()
        if not fits or values.ndim != 2 or len(values) != len(times_s):
            raise UserError(
                f"For {len(times_s)} frames of {footage.video}, the encoder {self.encoder.name} "
                f"gave an array of shape {values.shape}. It must give a row for each frame, of "
                "finite numbers that float16 can hold. Check its settings and its weights."
            )
        values = values.astype(np.float16)
        if person and self.encoder.has_gaps:
            values[person.hidden(times_s)] = [0] + [np.nan] * (values.shape[1] - 1)
        return values

    def encoding_job(
        self,
        clip: Clip,
        times_s: np.ndarray,
        track: FaceTrack | None,
        recipe: Recipe | None,
        person: Person,
    ) -> Job:
        step = Encoding(**{name: getattr(self, name) for name in Encoding.model_fields})
        clip = clip.with_table(self.encoder.reads_table)
        # For most clips the person changes no pixel, and then has no part in the key.
        narrows = person.scene.any() or person.hidden(times_s).any()
        arguments = step, times_s, track, recipe, *[person] * bool(narrows)
        per_core = 1 if np.ptp(times_s) else self.encoder.stills_per_core
        return Job(_encode, Code.of("pixels", self.encoder), clip, arguments, per_core)


class Stream(Encoding, Following, Sampling):
    """An entry of `streams` in params.yaml, with its detector's settings. Stored with results."""

    crop: str

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        """`backbone` is short for the timm encoder and, when null, for plain pixels."""
        if not isinstance(given, dict):
            return given
        given = dict(given)
        if isinstance(given.get("detector"), dict):
            given["detector"] = given["detector"] | {"name": given.get("crop")}
        if "encoder" not in given:
            if "backbone" not in given:
                raise ValueError("give a `backbone` or an `encoder`")
            timm = {key: given.pop(key) for key in ("backbone", "grid", "layer") if key in given}
            if not timm["backbone"] and any(timm.values()):
                raise ValueError("grid and layer need a backbone")
            given["encoder"] = {"name": "timm", **timm} if timm["backbone"] else "pixels"
        if given.get("margin") and given.get("crop") == "none":
            raise ValueError("margin needs a face crop")
        return given

    def read(
        self, footage: Footage, person: Person | None = None
    ) -> tuple[np.ndarray, FaceTrack | None, np.ndarray]:
        """Every step on a whole clip: the times, the track and the values."""
        times_s, person = self.sample(footage), person or choose_person(footage).person
        track = self.follow(footage, times_s, person)
        return times_s, track, self.encode(footage, times_s, track, None, person)


def _sample(footage: Footage, step: Sampling) -> Arrays:
    return {"times_s": step.sample(footage)}


def _follow(footage: Footage, step: Following, *arguments: Any) -> Arrays:
    return vars(step.follow(footage, *arguments))


def _encode(footage: Footage, step: Encoding, *arguments: Any) -> Arrays:
    values = step.encode(footage, *arguments)
    return {step.encoder.gives: values, "made_on": as_array(step.load_encoder().made_on, 64)}
