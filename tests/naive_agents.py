"""Plain versions of the planners and learners that keep statistics. They draw the kernels' own random numbers."""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from gridabs import _core

GOLDEN, WORD, TIE = 0x9E3779B97F4A7C15, 2**64, 1e-9


def scramble(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31


class Stream:
    """SplitMix64."""

    def __init__(self, seed, index):
        self.position = scramble((scramble((seed + GOLDEN) % WORD) + index * GOLDEN) % WORD)

    def word(self):
        self.position = (self.position + GOLDEN) % WORD
        return scramble(self.position)

    def unit(self):
        return (self.word() >> 11) / 2**53

    def below(self, bound):
        return (self.word() >> 32) * bound >> 32

    def pick(self, items):
        chosen = items[0]
        for count, item in enumerate(items[1:], 2):
            chosen = item if self.below(count) == 0 else chosen
        return chosen

    def outcome(self, mdp, pair):
        first, end = mdp.first_outcome[pair : pair + 2]
        if mdp.deterministic:
            return pair
        return min(first + np.searchsorted(mdp.probability[first:end].cumsum(), self.unit(), "right"), end - 1)


def pairs_of(mdp, state):
    return list(range(mdp.first_pair[state], mdp.first_pair[state + 1]))


class Estimates:
    """Logged moves by pair, and (sure, upper) values. The state None is an ending."""

    def __init__(self, optimism, trusted=1):
        self.gamma, *self.unknown = optimism
        self.trusted, self.moves, self.q = trusted, defaultdict(list), {}
        self.values = defaultdict(lambda: tuple(self.unknown), {None: (0, 0)})

    def refresh(self, state, pairs):
        for pair in pairs:
            if len(self.moves[pair]) >= self.trusted:
                returns = [reward + self.gamma * np.array(self.values[ahead]) for reward, ahead in self.moves[pair]]
                sure, upper = np.mean(returns, axis=0)
                self.q[pair] = max(sure, self.unknown[0]), upper
        self.values[state] = tuple(np.max([self.q.get(pair, self.unknown) for pair in pairs], axis=0))

    def best(self, pairs):
        best = pairs[0]
        for pair in pairs[1:]:
            own, other = (self.q.get(each, self.unknown) for each in (pair, best))
            index = int(abs(own[0] - other[0]) <= TIE * abs(own[0]))
            best = pair if own[index] - other[index] > TIE * abs(own[index]) else best
        return best


def shared_search(mdp, optimism, simulations, depth, c, stream):
    """The steps that it takes from the start, and the pair that it then prefers in each state."""
    known, steps = Estimates(optimism), 0
    for _ in range(simulations):
        path, state = [], int(mdp.start.argmax())
        while len(path) < depth and not mdp.terminal[state]:
            pairs = pairs_of(mdp, state)
            known.refresh(state, pairs)
            if untried := [pair for pair in pairs if not known.moves[pair]]:
                pair = stream.pick(untried)
            else:
                visits = np.array([len(known.moves[pair]) for pair in pairs])
                sigma = np.std([sure for sure, _ in known.q.values()])
                span = known.values[state][1] - optimism.lowest
                if span > TIE * abs(optimism.lowest):
                    sigma = min(sigma, span / 2)
                bonus = c * sigma * np.sqrt(math.log(visits.sum() + 1) / visits)
                is_random = np.diff(mdp.first_outcome)[pairs] > 1
                pair = pairs[np.argmax([known.q[pair][1] for pair in pairs] + bonus * is_random)]
            outcome = stream.outcome(mdp, pair)
            path.append(state)
            state = mdp.next_state[outcome]
            known.moves[pair].append((mdp.reward[outcome], None if mdp.terminal[state] else state))
        for state in reversed(path):
            known.refresh(state, pairs_of(mdp, state))
        steps += len(path)
    return steps, [-1 if mdp.terminal[state] else known.best(pairs_of(mdp, state)) for state in range(mdp.n_states)]


class RMax:
    """As a learner of the user's, for a model in which every state has every action."""

    def __init__(self, mdp, optimism, trusted, backups, stream):
        self.known, self.backups, self.stream = Estimates(optimism, trusted), backups, stream
        self.shape, self.tolerance = (mdp.n_states, mdp.n_actions), 1e-2 * max(1 - optimism.gamma, 1e-2)
        self.before, self.queue = defaultdict(list), deque()

    def pairs(self, cluster):
        return [(cluster, action) for action in range(self.shape[1])]

    def act(self, cluster, actions):
        if unknown := [action for action in actions if (cluster, action) not in self.known.q]:
            return self.stream.pick(unknown)
        return max(actions, key=lambda action: self.known.q[cluster, action][1])

    def update(self, cluster, action, reward, next_cluster, terminated):
        self.known.moves[cluster, action].append((reward, None if terminated else next_cluster))
        if not terminated and cluster not in self.before[next_cluster]:
            self.before[next_cluster].insert(0, cluster)
        self.back_up(cluster)
        for _ in range(self.backups):
            if self.queue:
                self.back_up(self.queue.popleft())

    def back_up(self, cluster):
        old = self.known.values[cluster]
        self.known.refresh(cluster, self.pairs(cluster))
        if not np.allclose(old, self.known.values[cluster], self.tolerance, 0):
            self.queue += [other for other in self.before[cluster] if other not in self.queue]

    def values(self):
        return np.eye(self.shape[1])[[self.known.best(self.pairs(cluster))[1] for cluster in range(self.shape[0])]]


@dataclass(eq=False)
class Group:
    key: object = None
    level: float = 0


@dataclass(eq=False)
class StateNode:
    state: int
    depth: int
    group: Group
    untried: list
    offset: float = 0
    pairs: list = field(default_factory=list)
    parents: list = field(default_factory=list)


@dataclass(eq=False)
class PairNode:
    pair: int
    owner: StateNode
    age: tuple
    group: Group = field(default_factory=Group)
    offset: float = 0
    recent: int = 0
    returns: list = field(default_factory=list)
    children: dict = field(default_factory=dict)  # by outcome


class ClassSearch:
    """One search of OGA or KVDA, which works out every class's statistics from its members."""

    def __init__(self, mdp, planner, stream):
        self.mdp, self.planner, self.stream = mdp, planner, stream
        self.reward_tolerance = getattr(planner, "reward_tolerance", 0)
        self.states, self.pairs, self.classified, self.left = {}, [], [], []
        self.endings, self.marked = defaultdict(Group), defaultdict(list)
        root = self.node(int(mdp.start.argmax()), 0)
        for _ in range(planner.simulations):
            means = [np.mean(pair.returns) for pair in self.pairs]
            self.exploration = planner.c * np.std(means) if means else 0
            self.simulate(root)
            for depth in reversed(range(planner.depth)):
                for kind, classify in ((PairNode, self.classify_pair), (StateNode, self.classify_state)):
                    while self.marked[kind, depth]:
                        classify(self.marked[kind, depth].pop())

    def node(self, state, depth):
        is_leaf = depth == self.planner.depth or self.mdp.terminal[state]
        made = StateNode(state, depth, self.endings[depth] if is_leaf else Group(), pairs_of(self.mdp, state))
        return self.states.setdefault((state, depth), made)

    def mark(self, node, depth):
        if node not in self.marked[type(node), depth]:
            self.marked[type(node), depth].append(node)

    def members(self, group):
        return [node for node in (*self.pairs, *self.states.values()) if node.group is group]

    def samples(self, pair):
        return [value - other.offset + pair.offset for other in self.members(pair.group) for value in other.returns]

    def select(self, node):
        if node.untried:
            if node not in self.left:
                self.left.append(node)
            index = self.stream.below(len(node.untried))
            node.untried[0], node.untried[index] = node.untried[index], node.untried[0]
            node.pairs.append(PairNode(node.untried.pop(0), node, (self.left.index(node), len(node.pairs))))
            self.pairs.append(node.pairs[-1])
            return node.pairs[-1]
        samples = [self.samples(pair) for pair in node.pairs]
        visits = sum(map(len, samples))
        highest = -math.inf
        for pair, own in zip(node.pairs, samples, strict=True):
            bound = np.mean(own) + self.exploration * math.sqrt(math.log(visits) / len(own))
            if bound > highest + TIE * abs(bound):
                best, highest, ties = pair, bound, 1
            elif bound >= highest - TIE * abs(bound):
                ties += 1
                best = pair if self.stream.below(ties) == 0 else best
        return best

    def roll_out(self, state, depth):
        if depth == self.planner.depth or self.mdp.terminal[state]:
            return 0
        # The kernel's own walk, which has its own tests, and takes one word of the stream.
        rollouts = _core.Rollouts(self.mdp.kernel, self.planner.depth, False)
        (total,) = rollouts.sample(state, self.planner.depth - depth, 1, self.stream.position)
        self.stream.word()
        return total

    def simulate(self, node):
        if node.depth == self.planner.depth or self.mdp.terminal[node.state]:
            return 0
        pair = self.select(node)
        outcome = self.stream.outcome(self.mdp, pair.pair)
        place = self.mdp.next_state[outcome], node.depth + 1
        is_new, child = place not in self.states, self.node(*place)
        if outcome not in pair.children:
            pair.children[outcome] = child
            child.parents.insert(0, pair)
        value = self.mdp.reward[outcome] + self.mdp.gamma * (self.roll_out(*place) if is_new else self.simulate(child))
        pair.returns.append(value)
        pair.recent += 1
        if pair.recent == self.planner.recency:
            self.mark(pair, node.depth)
        return value

    def signature(self, pair):
        least = self.planner.pruning * max(self.mdp.probability[list(pair.children)])
        chances = Counter()
        for outcome, child in pair.children.items():
            if self.mdp.probability[outcome] >= least:
                chances[child.group] += self.mdp.probability[outcome]
        return 0 if self.planner.with_offsets else self.mdp.expected_reward[pair.pair], chances

    def group_with(self, node, key):
        found = next((other.group for other in (*self.pairs, *self.states.values()) if other.group.key == key), None)
        found = found or (node.group if self.members(node.group) == [node] else Group())
        found.key = key
        return found

    def distance(self, one, other):
        (reward, chances), (other_reward, others) = self.signature(one), self.signature(other)
        apart = abs(reward - other_reward), sum(abs(chances[group] - others[group]) for group in {*chances, *others})
        is_near = apart[0] <= self.reward_tolerance + TIE and apart[1] <= self.planner.transition_tolerance + TIE
        return round(max(apart), 9) if is_near else math.inf

    def tolerant_group(self, pair):
        def oldest(node):
            return min(self.members(node.group), key=lambda member: member.age)

        def size(node):
            return len(self.members(node.group))

        if oldest(pair) is not pair and self.distance(pair, oldest(pair)) < math.inf:
            return pair.group
        layer = [other for other in self.classified if other.owner.depth == pair.owner.depth and oldest(other) is other]
        near = [other for other in layer if other.group is not pair.group and self.distance(pair, other) < math.inf]
        if oldest(pair) is pair:
            return max([other for other in near if size(other) >= size(pair)], key=size, default=pair).group
        return min(near, key=lambda other: self.distance(pair, other)).group if near else Group()

    def classify_pair(self, pair):
        if pair not in self.classified:
            self.classified.insert(0, pair)
        if self.reward_tolerance or self.planner.transition_tolerance:
            group = self.tolerant_group(pair)
        else:
            reward, chances = self.signature(pair)
            group = self.group_with(pair, (round(reward, 9), {key: round(chances[key], 9) for key in chances}))
        ahead = sum(self.mdp.probability[outcome] * child.offset for outcome, child in pair.children.items())
        offset = (self.mdp.expected_reward[pair.pair] + self.mdp.gamma * ahead) * self.planner.with_offsets
        if group is not pair.group or len(pair.returns) == self.planner.recency or abs(offset - pair.offset) > TIE:
            self.mark(pair.owner, pair.owner.depth)
        pair.group, pair.offset, pair.recent = group, offset, 0

    def classify_state(self, node):
        if node.untried:
            return
        level = max(pair.offset for pair in node.pairs)
        rising = sorted(node.pairs, key=lambda pair: pair.offset)
        group = self.group_with(node, {pair.group: round(level - pair.offset, 9) for pair in rising})
        if self.members(group) in ([], [node]):
            group.level = level
        if group is not node.group or abs(level - group.level - node.offset) > TIE:
            for parent in node.parents:
                self.mark(parent, node.depth - 1)
        node.group, node.offset = group, level - group.level
