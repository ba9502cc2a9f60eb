"""Whatever makes an MDP: maps, worlds, arrays, step functions, Gymnasium's environments and PDDL problems.

`__init__.pyi` lists the names, which are imported on first use, so that registering the ids stays quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
