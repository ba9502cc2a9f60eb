"""Planners. Your own is any callable `(mdp, abstraction, rng)` that returns a function from state to action.

`__init__.pyi` lists the names, which are imported on first use: those that call a model need pydantic and LangChain.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
