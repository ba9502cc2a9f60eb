"""Seeded models for property tests."""

import numpy as np

import gridabs

NINE = [f"GridAbs-{size}x{size}-{kind}" for size in (3, 5, 9) for kind in ("none", "partial", "perfect")]


def grid(text, **options):
    """A map from rows separated by spaces."""
    return gridabs.load(gridabs.GridMap.from_text(text.replace(" ", "\n")), **options)


def corridor(length, **options):
    return grid("S" + "." * (length - 2) + "G", **options)


def open_grid(size, **options):
    return grid("S" + " ".join(["." * size] * size)[1:-1] + "G", **options)


def random_grid(seed, **options):
    """A small solvable map with walls and holes, mirrored about the diagonal for even seeds."""
    rng = np.random.default_rng(seed)
    while True:
        size = rng.integers(3, 7)
        cells = rng.choice(list(".XH"), (size, size), p=[0.75, 0.18, 0.07])
        if seed % 2 == 0:
            cells = np.where(np.tri(size, dtype=bool), cells, cells.T)
        cells[0, 0], cells[-1, -1] = "S", "G"
        try:
            return grid(" ".join(map("".join, cells)), **options)
        except gridabs.GridAbsError:
            continue


def random_mdp(seed, *, stochastic=True, rewards=(-1, 0, 0, 0, 1), all_actions=False, gamma=0.85):
    """Copies of a small core model's states, with shuffled actions and split probabilities, so that much can merge."""
    rng = np.random.default_rng(seed)
    n_core, n_actions = rng.integers(3, 7), rng.integers(2, 5)
    original = rng.permutation(np.repeat(np.arange(n_core), rng.integers(1, 4, n_core)))
    rows = []
    for core in range(n_core):
        moves = []
        for _ in range(n_actions if all_actions else rng.integers(1, n_actions + 1)):
            shares = rng.integers(1, 4, rng.integers(1, 4) if stochastic else 1)
            moves.append([(share / shares.sum(), rng.integers(n_core), rng.choice(rewards)) for share in shares])
        for state in np.flatnonzero(original == core):
            own = moves + [moves[0]] * int(len(moves) < n_actions and rng.random() < 0.3)
            actions = rng.permutation(n_actions) if rng.random() < 0.5 else range(n_actions)
            for action, move in zip(actions, own, strict=False):
                for probability, target, reward in move:
                    copies = rng.choice(np.flatnonzero(original == target), rng.integers(1, 4) if stochastic else 1)
                    rows += [(state, action, copy, probability / len(copies), reward) for copy in copies]
    terminal = original == 0
    return gridabs.MDP.from_outcomes(
        *zip(*rows, strict=True), n_actions=n_actions, terminal=terminal, start=int(terminal.argmin()), gamma=gamma
    )


def any_model(seed):
    """By turns: a grid, a slippery grid with a step cost, a deterministic model and two stochastic ones."""
    if seed % 5 < 2:
        return random_grid(seed // 5, **({"slip": 0.2, "step_cost": 0.01} if seed % 5 else {}))
    return random_mdp(seed, stochastic=seed % 5 > 2)


def random_partition(mdp, seed):
    rng = np.random.default_rng(seed)
    return gridabs.Abstraction(rng.integers(rng.integers(1, 2 * mdp.n_states), size=mdp.n_states))


def sailing(size, gamma=1.0):
    """Vanderbei's lake: each move costs from 1 to 4, by its angle to a wind that shifts."""
    headings = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
    shifts = [(0.3, 0.4, 0.3), *[(0.4, 0.3, 0.3)] * 3, (0.4, 0.2, 0.4), *[(0.3, 0.3, 0.4)] * 3]
    number = np.arange(size * size * 8).reshape(size, size, 8)
    rows = []
    for (row, column, wind), state in np.ndenumerate(number):
        for action, (down, right) in enumerate(headings):
            angle = min((action - wind) % 8, (wind - action) % 8)
            if angle < 4 and 0 <= row + down < size and 0 <= column + right < size:
                for shift, chance in zip((-1, 0, 1), shifts[wind], strict=True):
                    rows.append(
                        (state, action, number[row + down, column + right, (wind + shift) % 8], chance, -1 - angle)
                    )
    return gridabs.MDP.from_outcomes(*zip(*rows, strict=True), terminal=number[-1, -1], gamma=gamma)


def walk(size, forward=0.5, reward=-1, **options):
    """A random walk from a wall at state 0 to an end at the last state."""
    state = np.arange(size - 1).repeat(2)
    target = np.maximum(state + np.tile([-1, 1], size - 1), 0)
    chances = np.tile([1 - forward, forward], size - 1)
    rewards = np.full(len(state), reward)
    return gridabs.MDP.from_outcomes(state, 0 * state, target, chances, rewards, terminal=[size - 1], **options)
