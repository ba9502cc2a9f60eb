"""Ways to group states. A provider is any callable `(mdp, rng)` that returns clusters or an `Abstraction`.

`__init__.pyi` lists the names, which are imported on first use: the one that calls a model needs pydantic.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
