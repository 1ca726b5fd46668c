"""A model's limits for the checks, as its manifest holds them."""

from pydantic import BaseModel, ConfigDict


class QaLimits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
