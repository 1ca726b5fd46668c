"""The version of mr2ct."""

__version__ = "0.2.0"
