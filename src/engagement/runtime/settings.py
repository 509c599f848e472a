"""The base of every settings record."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """An immutable record that rejects unknown keys, so that a misspelling is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
