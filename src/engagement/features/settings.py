"""A stream: which frames of a clip, which part of each, and which backbone sees them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from engagement.runtime.settings import Settings


def _has_tag(name: str) -> str:
    architecture, _, tag = name.partition(".")
    if not (architecture and tag) or "/" in name or "\\" in name:
        raise ValueError("give a timm name with its weights tag, such as resnet18.tv_in1k")
    return name


BackboneName = Annotated[str, AfterValidator(_has_tag)]
Crop = Literal["none", "haar", "mtcnn"]
FrameCount = Annotated[int, Field(ge=1, le=4096, strict=True)]


class StreamSettings(Settings):
    frames: FrameCount
    crop: Crop
    size: int = Field(ge=16, le=1024)
    # Without a backbone the stream is pixels, for a model that trains its own.
    backbone: BackboneName | None
    margin: float = Field(0.0, ge=-0.4, le=2)
    grid: int = Field(0, ge=0, le=8)
    layer: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if self.margin and self.crop == "none":
            raise ValueError("margin needs a face crop")
        if (self.grid or self.layer) and not self.backbone:
            raise ValueError("grid and layer need a backbone")
        return self

    def backbone_given(self, substitute: str | None) -> str | None:
        """A preset's substitute, unless the stream is pixels or is tuned to its own backbone."""
        is_plain = self.backbone and not self.layer and not self.grid
        return substitute if substitute and is_plain else self.backbone


class StreamRecord(StreamSettings):
    """A stream as it was computed: all that is needed to preprocess a new video alike."""

    detector: dict[str, Any] | None
    weights_sha256: str | None
