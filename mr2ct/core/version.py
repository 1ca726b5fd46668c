"""The version of mr2ct."""

__version__ = "0.1.0"
