"""RAP's search, over any task."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol, TypeAlias

from gridabs._util import checks

Combine: TypeAlias = Callable[[Sequence[float]], float]

MAX_DEPTH = 1000


class Task(Protocol):
    """What `search` needs. States can be anything, and actions anything hashable."""

    def initial(self) -> Any:
        """The first state."""

    def actions(self, state: Any) -> Mapping[Any, float]:
        """Each action of `state` with its cheap reward, which is known before stepping. None at all is a dead end."""

    def step(self, state: Any, action: Any, cheap: float) -> tuple[Any, float]:
        """The next state and the full reward of `action` in `state`, whose `cheap` reward is known."""

    def is_terminal(self, state: Any) -> bool:
        """Whether `state` is an answer."""


@dataclass(eq=False)
class Node:
    """An action in the search tree, and the state that it leads to.

    Attributes:
        parent: None at the root.
        action: The action that leads here.
        reward: The cheap reward, and then the full one once it has been stepped.
        value: Q.
        state: Known once it has been stepped.
        stepped: Whether the task has been asked where the action leads.
        terminal: Whether the state is an answer.
        children: One for each action of the state.
        returns: One for each visit.
    """

    parent: Node | None = field(repr=False)
    action: Any
    reward: float
    value: float
    state: Any = None
    stepped: bool = False
    terminal: bool = False
    children: list[Node] = field(default_factory=list, repr=False)
    returns: list[float] = field(default_factory=list, repr=False)

    def path(self) -> list[Node]:
        """The nodes from below the root down to this one."""
        nodes = []
        node = self
        while node.parent is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]


@dataclass(frozen=True)
class Tree:
    """What `search` returns.

    Attributes:
        root: The node of the first state.
        along: How rewards are combined along a path.
    """

    root: Node
    along: Combine

    def terminals(self) -> Iterator[Node]:
        """The nodes whose states are answers, depth first."""
        waiting = [self.root]
        while waiting:
            node = waiting.pop()
            waiting += reversed(node.children)
            if node.terminal:
                yield node

    def best(self) -> list[Node] | None:
        """The terminal path with the highest reward, or None if the search found none."""
        paths = [node.path() for node in self.terminals()]
        return max(paths, key=lambda path: self.along([node.reward for node in path] or [0]), default=None)

    def aggregate(self, answer: Callable[[Any], Hashable]) -> dict[Hashable, float]:
        """Each `answer` of a terminal state but None, best first, with the rewards of all nodes that lead to it."""
        above: dict[Hashable, dict[Node, float]] = {}
        for terminal in self.terminals():
            found = answer(terminal.state)
            if found is not None:
                above.setdefault(found, {}).update({node: node.reward for node in terminal.path()})
        totals = {found: sum(rewards.values()) for found, rewards in above.items()}
        return dict(sorted(totals.items(), key=lambda item: -item[1]))


def search(
    task: Task,
    *,
    depth: int,
    iterations: int = 10,
    exploration: float = 1.0,
    along: Combine = fmean,
    over: Combine = max,
) -> Tree:
    """Search a task with RAP's tree search.

    Args:
        task: The states, actions and rewards.
        depth: The most actions on a path.
        iterations: Each selects a path, rolls it out and backs it up.
        exploration: The weight of the exploration term.
        along: Combines the rewards along a path. Under a sum, how readily a model approves would favour long paths.
        over: Combines a node's returns over the paths through it.

    Returns:
        The tree, whose `best` is the plan.
    """
    checks.whole("depth", depth, 1, MAX_DEPTH)
    checks.real("exploration", exploration)
    root = Node(None, None, 0.0, 0.0, task.initial())

    def upper_bound(parent: Node, child: Node) -> float:
        return child.value + exploration * math.sqrt(math.log(len(parent.returns)) / max(1, len(child.returns)))

    def expand(node: Node, level: int) -> None:
        if node.parent is not None:
            node.state, node.reward = task.step(node.parent.state, node.action, node.reward)
        node.stepped = True
        node.terminal = task.is_terminal(node.state)
        if not node.terminal and level < depth:
            node.children = [Node(node, action, cheap, cheap) for action, cheap in task.actions(node.state).items()]

    expand(root, 0)
    for _ in range(checks.whole("iterations", iterations)):
        path = [root]
        while (node := path[-1]).children:
            # Below a node that has had no visit, the rollout is greedy on the cheap reward.
            scores = [upper_bound(node, child) if node.returns else child.reward for child in node.children]
            path.append(node.children[scores.index(max(scores))])
            if not path[-1].stepped:
                expand(path[-1], len(path) - 1)
        rewards = [node.reward for node in path]
        for level, node in enumerate(path):
            node.returns.append(along(rewards[max(level, 1) :] or [0]))
            node.value = over(node.returns)
    return Tree(root, along)
