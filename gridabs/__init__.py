"""Group the states of an MDP, score the grouping, and see whether it helps planning.

`__init__.pyi` lists the public names. Each is imported on first use, so that a program that only steps environments
does not wait for the rest.
"""

import lazy_loader

from gridabs._version import __version__ as __version__
from gridabs.envs.registration import register_ids as _register_ids

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_register_ids()
