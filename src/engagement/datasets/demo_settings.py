"""Settings of the synthetic dataset, apart from its renderer so that they import quickly."""

from pydantic import Field

from engagement.runtime.settings import Settings


class DemoSettings(Settings):
    seed: int = Field(default=0, ge=0)
    duration_s: float = Field(default=2.0, ge=0.5, le=60)
    fps: int = Field(default=15, ge=2, le=60)
