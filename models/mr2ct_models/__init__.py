"""The model catalogue. Nothing imported from here needs torch."""

from mr2ct_models.catalogue import load, names

__all__ = ["load", "names"]
