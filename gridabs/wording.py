"""A model in words by its features, at a length that does not grow with the number of its states."""

from collections.abc import Iterator

import numpy as np

from gridabs._util.text import and_list
from gridabs.errors import LimitError, UnsupportedModelError
from gridabs.mdp import MDP, states_with

MAX_FEATURES = 300
STATES_SHOWN = 5
CHARACTERS_A_STATE = 350  # after which no further move of it is shown
OUTCOMES_SHOWN = 2
NAMES_SHOWN = 12
CORNER = 9  # cells along a side


def no_features(mdp: MDP) -> UnsupportedModelError:
    """The error for a model of which no rule can be made."""
    return UnsupportedModelError(f"{mdp.name} has no features to make a rule of; give it some with features=")


def state_text(mdp: MDP, state: int) -> str:
    """A state by its features; by its number if it has none."""
    return f"({', '.join(mdp.features.describe(state))})" if mdp.features else f"state {state}"


def move_text(mdp: MDP, state: int, action: int) -> str:
    """What `action` does in `state`: its likeliest outcomes, by what they change."""
    outcomes = sorted(mdp.outcomes(state, action), key=lambda outcome: -outcome[0])
    texts = [_outcome_text(mdp, state, *outcome) for outcome in outcomes[:OUTCOMES_SHOWN]]
    if len(outcomes) > OUTCOMES_SHOWN:
        texts.append("has other outcomes")
    return f"{_action_name(mdp, action)} {', or '.join(texts)}"


def world_text(mdp: MDP) -> str:
    """The world, its features and constants, and a sample of its moves."""
    if not mdp.features:
        raise no_features(mdp)
    if len(mdp.features) > MAX_FEATURES:
        raise LimitError(f"{mdp.name} has {len(mdp.features):,} features, past a prompt's limit of {MAX_FEATURES}")
    actions = [_action_name(mdp, action) for action in range(min(mdp.n_actions, NAMES_SHOWN))]
    if mdp.n_actions > NAMES_SHOWN:
        actions.append("others")
    paragraphs = [
        " ".join(filter(None, [mdp.description, f"The actions are {and_list(actions)}."])),
        "\n".join(["A state has these features:", *(f"- {_feature_text(mdp, name)}" for name in mdp.features)]),
    ]
    if mdp.constants:
        paragraphs.append(f"The constants are {and_list(f'{name} = {x:g}' for name, x in mdp.constants.items())}.")
    paragraphs += _corners(mdp)
    return "\n\n".join([*paragraphs, "\n".join(["Some of the moves:", *_moves(mdp)])])


def goal_text(mdp: MDP) -> str:
    """A sentence that names one goal."""
    if not mdp.goal.any():
        return "There is no goal state."
    return f"{'The' if mdp.goal.sum() == 1 else 'One'} goal is {state_text(mdp, int(mdp.goal.argmax()))}."


def _action_name(mdp: MDP, action: int) -> str:
    return f"action {action}" if mdp.action_names is None else f'"{mdp.action_names[action]}"'


def _outcome_text(mdp: MDP, state: int, chance: float, target: int, reward: float) -> str:
    before = mdp.features.describe(state)
    after = mdp.features.describe(target)
    changes = [part for part in after if part not in before]
    if mdp.facts is not None:
        changes += [f"not {fact}" for fact in before if fact not in after]
    text = "changes nothing" if target == state else f"leads to {' and '.join(changes) or f'state {target}'}"
    if chance != 1:
        text += f" with probability {chance:.3g}"
    remarks = [f"reward {reward:g}"] if reward else []
    if mdp.terminal[target]:
        remarks.append("the episode ends")
    return f"{text} ({'; '.join(remarks)})" if remarks else text


def _feature_text(mdp: MDP, name: str) -> str:
    array = mdp.features[name]
    kind = "a number" if array.ndim == 1 else f"a tuple of {array.shape[1]} numbers"
    text = f"{name}: {kind} from {array.min()} to {array.max()}"
    if names := mdp.features.value_names.get(name):
        text += f", where {and_list(f'{value} is {own}' for value, own in enumerate(names[:NAMES_SHOWN]))}"
    return text


def _corners(mdp: MDP) -> Iterator[str]:
    """A small map whole, and of a larger one two corners."""
    if mdp.walls is None or not mdp.walls.any():
        return
    views = {"The map": mdp.walls}
    if max(mdp.walls.shape) > CORNER:
        views = {
            "The map's top left corner": mdp.walls[:CORNER, :CORNER],
            "Its bottom right corner": mdp.walls[-CORNER:, -CORNER:],
        }
    for title, walls in views.items():
        rows = ["".join(row) for row in np.where(walls, "X", ".").tolist()]
        yield "\n".join([f"{title}, row by row, with X for a wall:", *rows])


def _moves(mdp: MDP) -> Iterator[str]:
    """Those of the start, of a state with the best reward, and of a few others."""
    rng = np.random.default_rng(0)
    rewards = np.where(mdp.terminal[mdp.pair_state], -np.inf, mdp.expected_reward)
    best_paying = rewards == rewards.max(initial=-np.inf)
    acting = np.flatnonzero(~mdp.terminal)
    others = rng.choice(acting, min(len(acting), STATES_SHOWN), replace=False).tolist()
    states = [mdp.kernel.likeliest_start, int(states_with(mdp, best_paying).argmax()), *others]
    for state in [state for state in dict.fromkeys(states) if not mdp.terminal[state]][:STATES_SHOWN]:
        pairs = np.arange(mdp.first_pair[state], mdp.first_pair[state + 1])
        order = np.lexsort((rng.random(len(pairs)), ~best_paying[pairs]))
        texts: dict[int, str] = {}
        for action in mdp.action[pairs[order]].tolist():
            if sum(map(len, texts.values())) < CHARACTERS_A_STATE:
                texts[action] = move_text(mdp, state, action)
        moves = [texts[action] for action in sorted(texts)]
        yield f"- In {'the start ' if state == states[0] else ''}{state_text(mdp, state)}: {'; '.join(moves)}."
