"""The compiled core: an index of its kernels, one job a file, each after those that it uses.

Kernels trust their arguments, which the Python side has checked. `_core.pyi` gives their Python types.
"""

include "_kernels/base/basics.pxi"
include "_kernels/base/sorting.pxi"
include "_kernels/base/random.pxi"
include "_kernels/base/numbering.pxi"
include "_kernels/base/pool.pxi"
include "_kernels/base/alias.pxi"
include "_kernels/base/model.pxi"
include "_kernels/base/blend.pxi"
include "_kernels/base/reach.pxi"

include "_kernels/sources/grid.pxi"
include "_kernels/sources/strips.pxi"

include "_kernels/abstraction/signatures.pxi"
include "_kernels/abstraction/refine.pxi"
include "_kernels/abstraction/quotient.pxi"
include "_kernels/abstraction/similarity.pxi"
include "_kernels/abstraction/option.pxi"
include "_kernels/abstraction/tolerance.pxi"
include "_kernels/abstraction/transport.pxi"
include "_kernels/abstraction/metric.pxi"

include "_kernels/planning/solve.pxi"
include "_kernels/planning/policy.pxi"
include "_kernels/planning/agent.pxi"
include "_kernels/planning/rollout.pxi"
include "_kernels/planning/tree.pxi"
include "_kernels/planning/elastic.pxi"
include "_kernels/planning/hierarchical.pxi"
include "_kernels/planning/graph.pxi"
include "_kernels/planning/best_first.pxi"
include "_kernels/planning/estimates.pxi"
include "_kernels/planning/shared.pxi"
include "_kernels/planning/layers.pxi"
include "_kernels/planning/classes.pxi"
include "_kernels/planning/oga.pxi"

include "_kernels/learning/experience.pxi"
include "_kernels/learning/temporal.pxi"
include "_kernels/learning/rmax.pxi"

include "_kernels/envs/arrays.pxi"
include "_kernels/envs/stepping.pxi"
include "_kernels/envs/batch.pxi"
