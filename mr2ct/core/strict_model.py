"""The base of every table that users type, and of the figures that mr2ct stores."""

from pydantic import BaseModel, ConfigDict


class StrictModel(BaseModel):
    """Immutable. An unknown key is an error, since it is most likely a misspelt one, and so are NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)
