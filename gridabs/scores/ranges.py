"""The values that measures can take, inside which their intervals stay."""

import math

_RANGES = {
    **dict.fromkeys(("value_kept", "policy_kept", "mean_value_kept", "chance_value_kept"), (0.0, 1.0)),
    **dict.fromkeys(("similarity", "chance_similarity", "reduction", "precision", "recall", "solved"), (0.0, 1.0)),
    **dict.fromkeys(("merit", "chance_merit", "adjusted_rand"), (-1.0, 1.0)),
    **dict.fromkeys(("gain_kept", "gain_over_identity_kept", "deviation_kept"), (-1.0, 1.0)),
    **dict.fromkeys(("value_loss", "value_mae", "value_mse", "speed_up"), (0.0, math.inf)),
    **dict.fromkeys(("saved", "best_kept"), (0.0, 1.0)),
    "over_chance": (-2.0, 2.0),
    "clusters": (1.0, math.inf),
}


def range_of(measure: str) -> tuple[float, float]:
    """The lowest and the highest value of `measure`."""
    return _RANGES.get(measure, (-math.inf, math.inf))
