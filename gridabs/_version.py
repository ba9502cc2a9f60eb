"""The version of gridabs."""

__version__ = "0.2.0"
