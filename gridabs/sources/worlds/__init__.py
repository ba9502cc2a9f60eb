"""Worlds whose states are made of parts."""

from gridabs.sources.worlds.definitions import lamps, racetrack, robots, sailing, sysadmin
from gridabs.sources.worlds.world import World

__all__ = ["World", "lamps", "racetrack", "robots", "sailing", "sysadmin"]
