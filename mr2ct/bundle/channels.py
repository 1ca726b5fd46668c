"""The input channels of a model that takes several MR images, and the selector that finds a series by its tags."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mr2ct.core.strict_model import StrictModel

MAX_CHANNELS = 8
_SAME_ECHO_MS = 0.051  # parts are told apart by their echo time rounded to 0.1 ms


class Selector(StrictModel):
    """Picks MR images by their series description (`*` and `?` are wild), words of their Image Type, and echo time."""

    description: str = "*"
    image_type: tuple[str, ...] = ()
    echo_ms: float | None = Field(None, gt=0)

    def fits(self, description: str, image_type: Collection[str], echo_ms: float | None) -> bool:
        """Whether images with these tags are picked. Case is ignored."""
        pattern = self.description.casefold().replace("[", "[[]")
        return (
            fnmatchcase(description.casefold(), pattern)
            and set(map(str.upper, self.image_type)) <= set(image_type)
            and (self.echo_ms is None or abs((echo_ms or 0) - self.echo_ms) <= _SAME_ECHO_MS)
        )


class Channel(Selector):
    """One input image. DICOM is found by the selector, and NIfTI by a file name that ends in `name`."""

    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,23}$")

    @property
    def tissue(self) -> Literal["water", "fat"] | None:
        """What a Dixon image shows alone, by the channel's name or image type."""
        words = {word.upper() for word in (*self.name.split("-"), *self.image_type)}
        return "water" if words & {"WATER", "W"} else "fat" if words & {"FAT", "F"} else None


def _distinct(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    if len({channel.name for channel in channels}) < len(channels):
        raise ValueError("each channel needs a name of its own")
    return channels


Channels = Annotated[tuple[Channel, ...], Field(max_length=MAX_CHANNELS), AfterValidator(_distinct)]
