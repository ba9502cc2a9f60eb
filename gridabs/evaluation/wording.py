"""A provider's results as the cells of a table, and as a plain sentence."""

from collections.abc import Callable

from gridabs._util.estimates import Estimate
from gridabs._util.tables import number
from gridabs._util.text import and_list, share_text
from gridabs.abstraction import refine
from gridabs.evaluation.jobs import score_once
from gridabs.evaluation.rows import Summary
from gridabs.evaluation.work import GOOD, SpeedUp, ratio_text
from gridabs.mdp import MDP
from gridabs.providers.records import checked_of, list_in, repairs_of
from gridabs.providers.rules.rule import rule_of
from gridabs.providers.rules.transferred import checked_text
from gridabs.scores.chance import saved
from gridabs.scores.ranges import range_of

AGENT_TITLES = {"shared": "shared MCTS", "q-learning": "Q-learning", "graph": "graph search"}


def title_of(agent: str) -> str:
    """What a newcomer is told an agent's name stands for."""
    return AGENT_TITLES.get(agent, agent)


def cell(estimate: Estimate | None, text: Callable[[float], str]) -> str:
    """A mean, with its interval if that has any width."""
    if estimate is None:
        return "-"
    if estimate.low is None or estimate.high is None or text(estimate.low) == text(estimate.high):
        return text(estimate.mean)
    return f"{text(estimate.mean)} ({text(estimate.low)} to {text(estimate.high)})"


def measure_cell(summary: Summary, name: str) -> str:
    """One measure of a provider."""
    estimate = summary.measure(name)
    if name in ("clusters", "states_saved"):
        return cell(estimate, _count)
    is_share = range_of(name)[1] == 1 and "similarity" not in name
    return cell(estimate, share_text if is_share else number)


def exact_cell(summary: Summary) -> str:
    """Whether its samples are exact."""
    total = len(summary.by_sample)
    return {0: "no", total: "yes"}.get(summary.exact, f"{summary.exact} of {total}")


def speed_up_cell(summary: Summary, agent: str) -> str:
    """Its speed-up; of several samples, that of those which get there."""
    payoffs = [row.speed_up.get(agent) for row in summary.rows]
    ratios = summary.ratios(agent)
    if len(payoffs) == 1 or not ratios:
        return "-" if payoffs[0] is None else str(payoffs[0])
    text = cell(summary.speed_up(agent), ratio_text)
    if any(isinstance(payoff, SpeedUp) and payoff.is_lower_bound for payoff in payoffs):
        text = f"over {text}"
    return text if len(ratios) == len(summary.by_sample) else f"{text} in {len(ratios)} of {len(summary.by_sample)}"


def sentence(mdp: MDP, summary: Summary) -> str:
    """What a provider's row comes to."""
    total = len(summary.by_sample) + summary.failed
    subject = summary.provider
    if summary.failed:
        subject += f" failed in {summary.failed:,} of {total:,} samples, and otherwise"
    if all(row.shown.saved == 0 and row.shown.is_exact for row in summary.rows):
        return f"{subject} {_nothing_merged(mdp, summary)}.{_rule(summary)}"
    clusters = _count(sum(row.shown.clusters for row in summary.by_sample) / len(summary.by_sample))
    merges = f"merges {mdp.n_states:,} states into {clusters} {'cluster' if clusters == '1' else 'clusters'}"
    if len(summary.rows) > 1:
        merges = f"{merges}, on average over {len(summary.by_sample):,} samples,"
    clauses = [f"{subject} {merges} and {_value(mdp, summary)}", _repairs(summary), _aid(summary), _payoff(summary)]
    return "; ".join(filter(None, clauses)) + "." + _rule(summary)


def _rule(summary: Summary) -> str:
    """A further sentence, on the rule with the most merit, unless the provider's name states it."""
    best = max(summary.rows, key=lambda row: row.shown.merit or 0).abstraction
    rule = rule_of(best)
    checked = checked_of(best.record)
    if rule is None or (summary.provider == f"rule:{rule}" and not checked):
        return ""
    text = f" Its {'best ' if len(summary.rows) > 1 else ''}rule is `{rule}`"
    return f"{text}: {checked_text(checked)}." if checked else f"{text}."


def _nothing_merged(mdp: MDP, summary: Summary) -> str:
    merges_endings = any(len(row.abstraction) < mdp.n_states for row in summary.rows)
    text = "merges only terminal states, which saves nothing" if merges_endings else "merges nothing"
    if saved(mdp, refine(mdp)) == 0:
        return f"{text}: here no two {'others' if merges_endings else 'states'} behave alike, so nothing merges exactly"
    return f"{text}, so it is the identity"


def _value(mdp: MDP, summary: Summary) -> str:
    if summary.exact == len(summary.by_sample):
        return "is exact, so it loses nothing"
    kept = summary.measure("value_kept")
    if kept is None:
        return "is not exact, but what that costs cannot be measured here"
    text = f"keeps {_percent(kept.mean)} of the value"
    # An exact sample's merit needs no chance, so it may lack one.
    chances = [row.shown.chance or score_once(mdp, row.abstraction, ["chance"]).chance for row in summary.by_sample]
    known = [chance for chance in chances if chance is not None]
    if len(known) < len(chances):
        return text
    mean = sum(chance.value_kept for chance in known) / len(known)
    if kept.mean <= mean or _percent(kept.mean) == _percent(mean):
        return f"{text}, no more than by chance"
    is_clear = known[0].matches <= 0.05 * known[0].shuffles
    if len(summary.rows) > 1:
        is_clear = (kept.low or 0) > mean
    comparison = "where chance keeps" if is_clear else "not clearly more than chance, which keeps"
    return f"{text}, {comparison} {_percent(mean)}"


def _repairs(summary: Summary) -> str | None:
    records = [sample.record for row in summary.rows for sample in row.samples]
    count = sum(sum(repairs_of(record).values()) for record in records if list_in(record, "rounds"))
    return f"states that the model left out, repeated or made up: {count:,}" if count else None


def _aid(summary: Summary) -> str | None:
    if not summary.aids:
        return None
    chance = summary.measure("chance_merit")
    text = f"it had help ({', '.join(summary.aids)})"
    return text if chance is None else f"{text}, with which chance has the merit {share_text(chance.mean)}"


def _payoff(summary: Summary) -> str | None:
    if len(summary.rows) > 1:
        agents = [
            agent
            for agent in summary.rows[0].speed_up
            if any(isinstance(row.speed_up[agent], SpeedUp) for row in summary.rows)
        ]
        total = len(summary.by_sample)
        counts = [f"{title_of(agent)} in {len(summary.ratios(agent))} of {total}" for agent in agents]
        is_reached = any(summary.ratios(agent) for agent in agents)
        return f"a good policy is found by {and_list(counts)}" if is_reached else None
    by_phrase: dict[str, list[str]] = {}
    for agent, payoff in summary.rows[0].speed_up.items():
        if isinstance(payoff, SpeedUp) and (phrase := _effect(payoff)):
            by_phrase.setdefault(phrase, []).append(title_of(agent))
    parts = [f"{and_list(agents)} {_agreeing(phrase, len(agents))}" for phrase, agents in by_phrase.items()]
    return f"with it, {and_list(parts)}" if parts else None


def _effect(speed_up: SpeedUp) -> str | None:
    """A phrase that starts with a verb in the plural."""
    if speed_up.identity.work == 0 or (speed_up.ratio is None and speed_up.identity.work is None):
        return None
    if speed_up.ratio is None:
        return f"fail to reach {GOOD:.0%} of the value"
    if not (speed_up.is_clear or speed_up.is_lower_bound):
        return "need about as much work"
    if speed_up.ratio < 1:
        return f"need {ratio_text(1 / speed_up.ratio)} more work"
    return f"need {speed_up} less work"


def _agreeing(phrase: str, subjects: int) -> str:
    return phrase if subjects > 1 else phrase.replace(" ", "s ", 1)


def _percent(share: float) -> str:
    if share == 1:
        return "all"
    return "none" if share < 0.005 else f"{min(share, 0.99):.0%}"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 or value >= 100 else f"{value:.1f}"
