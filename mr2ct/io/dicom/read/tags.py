"""Reads attribute values from headers as scanners, archives and anonymisers really leave them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue
from pydicom.values import convert_SQ


class PrivateTag(NamedTuple):
    """A private attribute. Its block differs between exports, so it is found through its creator (PS3.5 7.8.1)."""

    group: int
    creator: str
    offset: int


Attribute = str | PrivateTag

_FUNCTIONAL_GROUPS = ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence")
_VENDOR_SEQUENCES = (
    PrivateTag(0x0021, "SIEMENS MR SDI 02", 0xFE),
    PrivateTag(0x0021, "SIEMENS MR SDS 01", 0xFE),
    PrivateTag(0x2005, "Philips MR Imaging DD 005", 0x0F),
    PrivateTag(0x2005, "Philips MR Imaging DD 005", 0x0E),
)


def values(value: Any) -> list[Any]:
    """Returns an attribute's value as a list, whatever its multiplicity."""
    if isinstance(value, MultiValue | Sequence | list):
        return list(value)
    return [] if value in (None, "") else [value]


def attribute_values(dataset: Dataset, attribute: Attribute) -> list[Any]:
    """Returns the values of an attribute: none if it is absent, empty or damaged."""
    try:
        if isinstance(attribute, str):
            return values(dataset.get(attribute))
        return values(dataset.private_block(attribute.group, attribute.creator)[attribute.offset].value)
    except Exception:  # pydicom raises errors of many classes on a damaged value
        return []


@dataclass(frozen=True)
class Tags:
    """The attributes of one frame, wherever a classic or an Enhanced image keeps them.

    `standard` runs from the frame's own functional groups to the top of the header, so the most specific value comes
    first. `vendor` holds the items of the makers' private sequences, which repeat and extend the standard attributes.
    """

    standard: tuple[Dataset, ...]
    vendor: tuple[Dataset, ...] = ()

    @classmethod
    def of(cls, header: Dataset) -> "Tags":
        """Returns the attributes of the header's first frame."""
        groups = [item for keyword in _FUNCTIONAL_GROUPS for item in _first_item(header, keyword)]
        keywords = [(group, keyword) for group in groups for keyword in group.dir()]
        standard = [item for group, keyword in keywords for item in _first_item(group, keyword)]
        vendor = [
            item for holder in (*groups, header) for tag in _VENDOR_SEQUENCES for item in _first_item(holder, tag)
        ]
        return cls((*standard, header), tuple(vendor))

    def values(self, *attributes: Attribute) -> list[Any]:
        """Returns the most specific values of the first of these attributes that has any."""
        for attribute in attributes:
            for dataset in self.standard if isinstance(attribute, str) else self.standard + self.vendor:
                if found := attribute_values(dataset, attribute):
                    return found
        return []

    def text(self, *attributes: Attribute) -> str:
        """Returns the values as one line, or "" if there are none."""
        return " ".join("\\".join(_strings(self.values(*attributes))).split())

    def words(self, *attributes: Attribute) -> list[str]:
        """Returns the values in upper case, followed by any others that the vendor's sequences give."""
        repeated = (attribute_values(item, attribute) for attribute in attributes for item in self.vendor)
        found = _strings(self.values(*attributes) + [value for more in repeated for value in more])
        return list(dict.fromkeys(word.upper() for word in found if word))

    def number(self, *attributes: Attribute, index: int = 0) -> float | None:
        """Returns the first positive number among these attributes. Scanners write 0 for "does not apply"."""
        for attribute in attributes:
            try:
                number = float(self.values(attribute)[index])
            except (IndexError, TypeError, ValueError):
                continue
            if 0 < number < math.inf:
                return number
        return None

    def is_from(self, maker: str) -> bool:
        """Whether Manufacturer starts with this name, given in upper case."""
        return self.text("Manufacturer").upper().startswith(maker)


def _first_item(dataset: Dataset, sequence: Attribute) -> list[Dataset]:
    items = attribute_values(dataset, sequence)
    if items and isinstance(items[0], bytes):  # implicit VR does not say that a private attribute is a sequence
        try:
            items = list(convert_SQ(items[0], is_implicit_VR=True, is_little_endian=True))
        except Exception:  # pydicom raises errors of many classes on damaged bytes
            return []
    return [item for item in items[:1] if isinstance(item, Dataset)]


def _strings(found: Iterable[Any]) -> list[str]:
    """A private value whose VR is unknown arrives as bytes, with its values still joined."""
    texts = (value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in found)
    return [word.replace("\0", " ").strip() for text in texts for word in text.split("\\")]
