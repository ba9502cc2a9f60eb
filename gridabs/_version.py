"""The version of gridabs."""

__version__ = "0.1.0"
