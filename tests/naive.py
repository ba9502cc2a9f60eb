"""The kernels' jobs, done the obvious way."""

import functools
import math
from collections import Counter, defaultdict

import numpy as np
from scipy.stats import wasserstein_distance


def signature(mdp, labels, state, action):
    mass = defaultdict(float)
    for probability, target, _ in mdp.outcomes(state, action):
        mass[labels[target], bool(mdp.terminal[target])] += probability
    reward = sum(probability * reward for probability, _, reward in mdp.outcomes(state, action))
    return round(reward, 9), frozenset((block, round(p, 9)) for block, p in mass.items())


def signatures(mdp, labels, state):
    return {int(action): signature(mdp, labels, state, action) for action in mdp.actions(state)}


def refine(mdp, matching, labels=None):
    compare = {
        "same": lambda found: frozenset(found.items()),
        "one-to-one": lambda found: frozenset(Counter(found.values()).items()),
        "onto": lambda found: frozenset(found.values()),
    }[matching]
    labels = [0] * mdp.n_states if labels is None else list(labels)
    while True:
        ids = {}
        keys = [
            (labels[s], None if mdp.terminal[s] else compare(signatures(mdp, labels, s))) for s in range(mdp.n_states)
        ]
        new = [ids.setdefault(key, len(ids)) for key in keys]
        if new == labels:
            return new
        labels = new


def behaviour(mdp, labels, state):
    return None if mdp.terminal[state] else frozenset(signatures(mdp, labels, state).values())


def dense(mdp):
    """Transitions [s, a, s'] and rewards [s, a] as stored, with NaN rewards for missing actions."""
    moves = np.zeros((mdp.n_states, mdp.n_actions, mdp.n_states))
    rewards = np.full((mdp.n_states, mdp.n_actions), np.nan)
    for state in range(mdp.n_states):
        for action in mdp.actions(state):
            rewards[state, action] = sum(p * reward for p, _, reward in mdp.outcomes(state, action))
            for probability, target, _ in mdp.outcomes(state, action):
                moves[state, action, target] += probability
    return moves, rewards


def q_values(mdp, gamma, sweeps=400):
    """[s, a] with `sweeps` moves to go; 0 in terminal states and -inf for missing actions."""
    moves, rewards = dense(mdp)
    q = np.zeros_like(rewards)
    for _ in range(sweeps):
        q = np.nan_to_num(rewards + gamma * moves @ q.max(1), nan=-np.inf, neginf=-np.inf)
        q[mdp.terminal] = 0
    return q


def policy_values(mdp, gamma, chosen):
    """The values of playing uniformly among the actions `chosen(state)`."""
    moves, rewards = dense(mdp)
    chain, paid = np.zeros((mdp.n_states, mdp.n_states)), np.zeros(mdp.n_states)
    for state in np.flatnonzero(~mdp.terminal):
        chain[state], paid[state] = moves[state, chosen(state)].mean(0), rewards[state, chosen(state)].mean()
    return np.linalg.solve(np.eye(mdp.n_states) - gamma * chain, paid)


def planned_values(mdp, labels):
    """The values of playing uniformly what is best in the quotient."""
    found = {s: signatures(mdp, labels, s) for s in np.flatnonzero(~mdp.terminal)}
    offered = defaultdict(set)
    for state, own in found.items():
        offered[labels[state]].update(own.values())
    values = defaultdict(float)

    def worth(signed):
        return signed[0] + mdp.gamma * sum(p * values[block] for (block, ended), p in signed[1] if not ended)

    for _ in range(200):
        values.update({block: max(map(worth, signed)) for block, signed in offered.items()})

    def chosen(state):
        best = max(map(worth, found[state].values()))
        return [action for action, signed in found[state].items() if worth(signed) >= best - 1e-8]

    return policy_values(mdp, mdp.gamma, chosen)


def value_loss(mdp, labels):
    return mdp.start @ (q_values(mdp, mdp.gamma).max(1) - planned_values(mdp, labels))


@functools.lru_cache(maxsize=16)
def best_and_blind_values(mdp):
    """[n_states] The optimal values, and [policies, n_states] those of each policy that needs no knowledge."""

    def always(action):
        return policy_values(
            mdp, mdp.gamma, lambda state: [action] if action in mdp.actions(state) else mdp.actions(state)
        )

    return q_values(mdp, mdp.gamma).max(1), np.array([always(action) for action in range(-1, mdp.n_actions)])


def value_kept(mdp, values, start):
    best, blind = best_and_blind_values(mdp)
    own, best, blind = start @ values, start @ best, (blind @ start).max()
    return float(own > best - 1e-9) if best - blind < 1e-9 else max(0, (own - blind) / (best - blind))


def similarity(mdp, clusters, exact_clusters):
    """With one call of scipy for each two clusters and action, as the thesis does it."""
    moves, rewards = dense(mdp)

    def averaged(groups):
        rows = []
        for number, group in enumerate(groups):
            rows.append([])
            for action in range(mdp.n_actions):
                able = [state for state in group if not np.isnan(rewards[state, action])]
                mass = (
                    [moves[able, action][:, other].sum() for other in groups] if able else np.eye(len(groups))[number]
                )
                rows[-1].append((rewards[able, action].mean() if able else 0, mass, bool(able)))
        return rows

    def distance(a, b):
        if not (a[2] or b[2]):
            return 0
        return (abs(a[0] - b[0]) + wasserstein_distance(range(len(a[1])), range(len(b[1])), a[1], b[1])) / 2

    exact = averaged(exact_clusters)
    d = np.array([[max(map(distance, i, j)) for j in exact] for i in averaged(clusters)])
    return 1 / (1 + max(d.min(0).max(), d.min(1).max()))


def steps_to_goal(mdp, start, without=None):
    """The fewest moves from `start` to a goal that avoid the state `without`; None if there is no way."""
    layer, seen, steps = {start} - {without}, {without}, 0
    while layer:
        if any(mdp.goal[state] for state in layer):
            return steps
        seen |= layer
        ahead = (mdp.outcomes(s, a) for s in layer if not mdp.terminal[s] for a in mdp.actions(s))
        layer, steps = {target for outcomes in ahead for _, target, _ in outcomes} - seen, steps + 1
    return None


class Simulator:
    """Random walks and UCT, drawing from a `random.Random`."""

    def __init__(self, mdp, rng):
        self.rng, self.gamma = rng, mdp.gamma
        self.table = [
            {} if mdp.terminal[s] else {a: mdp.outcomes(s, a) for a in mdp.actions(s).tolist()}
            for s in range(mdp.n_states)
        ]

    def step(self, state, action):
        outcomes = self.table[state][action]
        return self.rng.choices(outcomes, [outcome[0] for outcome in outcomes])[0][1:]

    def rollout(self, state, moves):
        if not moves or not self.table[state]:
            return 0
        state, reward = self.step(state, self.rng.choice(list(self.table[state])))
        return reward + self.gamma * self.rollout(state, moves - 1)

    def uct(self, root, simulations, depth, c, scale, widens):
        """The mean return of each root action. If it `widens`, the `scale` of c is at least the returns' deviation."""
        totals, spread = [], scale
        visits, returns = Counter(), defaultdict(list)

        def simulate(history, state, moves):
            visits[history] += 1
            if not moves or not self.table[state] or (history and visits[history] == 1):
                return self.rollout(state, moves)

            def bound(action):
                seen = returns[history, action]
                bonus = c * spread * math.sqrt(math.log(visits[history] - 1) / len(seen)) if seen else math.inf
                return (sum(seen) / len(seen) if seen else 0) + bonus, self.rng.random()

            action = max(self.table[state], key=bound)
            target, reward = self.step(state, action)
            value = reward + self.gamma * simulate((*history, action, target, reward), target, moves - 1)
            returns[history, action].append(value)
            return value

        for _ in range(simulations):
            totals.append(simulate((), root, depth))
            if widens:
                spread = max(scale, np.std(totals))
        return {action: np.mean(returns[(), action]) for action in self.table[root]}
