"""Maps, and the Gymnasium environments and wrappers."""

from gridabs.envs.gridmap import GridMap
from gridabs.envs.loading import load

__all__ = ["GridMap", "load"]
