"""The linear systems of Markov chains."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from scipy.sparse.linalg import SuperLU


def factorise(system: Any) -> SuperLU[np.float64]:
    """The LU factors of a sparse matrix I - P, where P holds probabilities. A singular one raises `RuntimeError`.

    Pivots on the diagonal never subtract off it, so tiny entries keep their digits and zeros stay 0.
    """
    from scipy.sparse.linalg import splu

    return splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
