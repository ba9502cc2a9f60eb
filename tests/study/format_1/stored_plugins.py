"""The stored study's own plug-ins. Their code is part of its keys, so only comments may change."""

import gridabs


def by_distance(mdp, rng, band):
    return gridabs.Abstraction(mdp.steps_to(mdp.goal) // band, record={"band": band})


def forgetful(mdp, rng):
    return [[0, 1]]


def wanderer(mdp, abstraction, rng):
    return lambda state: rng.choice(mdp.actions(state))
