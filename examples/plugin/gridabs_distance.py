"""An example provider. Once it is installed: gridabs evaluate GridAbs-9x9-perfect --provider distance:3"""

from dataclasses import dataclass

import gridabs


@dataclass(frozen=True)
class Distance:
    """Groups states by their distance to a goal, in bands of `band` moves."""

    band: int = 1

    def __call__(self, mdp, rng):
        # Rounding up leaves the goals a band of their own; states that reach none share -1.
        steps = mdp.steps_to(mdp.goal)
        labels = (steps + self.band - 1) // self.band
        labels[steps < 0] = -1
        return gridabs.Abstraction(labels, record={"band": self.band})
