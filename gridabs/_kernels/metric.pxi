# The lax bisimulation metric.
