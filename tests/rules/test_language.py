"""The rule language, against Python itself."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

import gridabs
from gridabs import Abstraction
from gridabs.errors import RuleError
from gridabs.features.rules import Expression, expression
from gridabs.features.rules.values import sorting_network
from gridabs.providers import Rule, create

RNG = np.random.default_rng(0)
COUNT = 150
FEATURES = {
    "a": RNG.integers(0, 4, COUNT),
    "b": RNG.integers(-130, 130, COUNT),
    "big": RNG.choice([-(2**31), -1, 0, 70_000, 2**31 - 1], COUNT),
    "v": RNG.integers(0, 3, (COUNT, 3)),
    "w": RNG.integers(-2, 2, (COUNT, 3)),
}
CONSTANTS = {"size": 5, "zero": 0}
ALL = np.ones(COUNT, bool)
BUILT_INS = {
    "sorted": lambda items: tuple(sorted(items)),
    "zip": lambda *tuples: tuple(zip(*tuples, strict=False)),
    "rotations": lambda items: tuple(items[shift:] + items[:shift] for shift in range(len(items))),
}
FORMS = {
    "N": ["a", "b", "big", "size", "zero", "2", "127", "-3", "True"],
    "N+": [
        *(f"(N {operator} N)" for operator in ("+", "-", "*", "*", "//", "%", "<", "==", ">=", "!=", "and", "or")),
        *("(N < N <= N)", "(not N)", "(-N)", "abs(N)", "min(N, N)", "max(N, N, N)", "(N if N else N)", "(N in V)"),
        *("sum(V)", "min(V)", "max(V)", "V[0]", "V[size - 6]", "(V < V)", "(V == V)", "(V not in M)", "(not V)"),
    ],
    "V": ["v", "w"],
    "V+": [
        *("(N, N, N)", "sorted(V)", "V[::-1]", "(V + V)[1:4]", "(V * 2)[-5:-2]", "(V if N else V)", "(V or V)"),
        *("min(V, V)", "max(M)", "min(M + M)", "M[1]"),
    ],
    "M": ["zip(v, w, v)"],
    "M+": ["rotations(V)", "zip(V, V + V, V)", "sorted(M)", "(V, V, V)"],
}


def random_text(rng, kind, depth):
    form = rng.choice(FORMS[f"{kind}+" if depth and rng.random() < 0.85 else kind])
    return re.sub("[NVM]", lambda found: random_text(rng, found[0], depth - 1), form)


def in_python(text):
    code = compile(text, "rule", "eval")
    states = [
        dict(zip(FEATURES, own, strict=True)) for own in zip(*map(np.ndarray.tolist, FEATURES.values()), strict=True)
    ]
    tuples = [{name: tuple(own) if isinstance(own, list) else own for name, own in state.items()} for state in states]
    return [eval(code, {**BUILT_INS, **CONSTANTS, **state}) for state in tuples]


def partition(values):
    numbers = {}
    return Abstraction([numbers.setdefault(value, len(numbers)) for value in values])


@pytest.mark.parametrize("seed", range(12))
def test_rules_agree_with_python(seed):
    rng = random.Random(seed)
    agreed = 0
    for _ in range(50):
        kind = rng.choice("NNVM")
        text = random_text(rng, kind, 4)
        try:
            expected = in_python(text)
        except ZeroDivisionError:
            with pytest.raises(RuleError, match=r"divides by zero|64 bits"):
                Expression(text).keys(FEATURES, CONSTANTS, ALL)
            continue
        try:
            keys = Expression(text).keys(FEATURES, CONSTANTS, ALL)
        except RuleError as error:  # then the part that it points at overflows in Python too
            assert "64 bits" in str(error) and "*" in text
            continue
        assert (
            Abstraction(keys) == Abstraction(Expression(text).hashes(FEATURES, CONSTANTS, ALL)) == partition(expected)
        ), text
        if kind == "N" and abs(expected[0]) < 2**63:  # the values themselves, and not only which are equal
            matches = Expression(f"{text} == {int(expected[0])}, a == a").keys(FEATURES, CONSTANTS, ALL)
            assert Abstraction(matches) == partition(value == expected[0] for value in expected), text
        agreed += 1
    assert agreed > 25


@pytest.mark.parametrize("count", range(1, 14))
def test_the_network_sorts(count):
    bits = (np.arange(2**count)[:, None] >> np.arange(count) & 1).T
    for first, second in sorting_network(count):
        bits[[first, second]] = np.sort(bits[[first, second]], axis=0)
    assert np.all(np.diff(bits, axis=0) >= 0)


def test_blocks_share_their_keys(monkeypatch):
    monkeypatch.setattr(expression, "BLOCK", 700)
    mdp = gridabs.load("GridAbs-Robots")
    expected = np.sort(np.hstack([mdp.features["row"], mdp.features["column"]]), axis=1)
    assert Rule("sorted(row + column)")(mdp) == partition(map(tuple, expected.tolist()))


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("sorted((rwo, column))", 9, "did you mean row"),
        ("row + lamp", 1, "joined to another"),
        ("sortd(lamp)", 1, "did you mean sorted"),
        ("row, lamp[6]", 6, "no item 6 among 6"),
        ("lamp[row]", 6, "the same in all states"),
        ("row if column else lamp", 1, "one shape"),
        ("size, 8 // (row - 3)", 7, "divides by zero in the state with row 3"),
        ("row * 9223372036854775807", 1, "64 bits in the state with row 2"),
        ("row / 2", 1, "divide with //"),
        ("row == 'é' or rwo", 8, "whole numbers"),
        ("sorted(lamp, reverse=True)", 1, "named arguments"),
        ("(row, column", 1, "never closed"),
        ("min(lamp[:0])", 1, "empty tuple"),
    ],
)
def test_an_error_points_at_its_place(text, column, words):
    with pytest.raises(RuleError, match=re.escape(words)) as caught:
        gridabs.abstract(gridabs.load("GridAbs-Lamps:size=5"), f"rule:{text}")
    assert caught.value.column == column
    assert f"column {column}" in str(caught.value)


def test_only_what_python_would_reach_can_be_at_fault():
    mdp = gridabs.load("GridAbs-3x3-perfect")
    for text in ("4 // row if row else 0", "row and 4 // row", "0 < row < 4 // row", "1 // (4 - row - column)"):
        assert len(Rule(text)(mdp)) > 1


@pytest.mark.parametrize("text", ["up[0], sum(up)", "count,up==up[::-1]", "0"])
def test_a_rules_name_can_be_typed_back(text):
    assert create(Rule(text).name) == Rule(text)
    wrapped = gridabs.providers.Repaired(Rule(text), "onto")
    assert create(wrapped.name).provider == create(f"repaired:rule:{text}").provider == Rule(text)


HOSTILE = """
import random, resource, time
import gridabs
mdp = gridabs.load("GridAbs-Lamps:size=3,count=2")
gridabs.abstract(mdp, "rule:row")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
texts = [
    "row.__class__", "__import__('os').getcwd()", "(lambda: 1)()", "open('x', 'w')", "[x for x in lamp]", "(x := 1)",
    "f'{row}'", "9 ** 9 ** 9", "1 << 10 ** 9", "9" * 5000, "9" * 10**7, "1e308", "row\\0", "\\ud800", "lamp[:, 0]",
    "(" * 5000 + ")" * 5000, "-" * 19000 + "1", "1" + "+1" * 9000, "not " * 4000 + "1", "lamp" + "[:]" * 6000,
    "lamp * 99999999999", "(lamp * 5000) * 5000", "((lamp * 99,) * 99,) * 99", "rotations(" * 40 + "lamp" + ")" * 40,
    "sorted(lamp * 4000)", "rotations(lamp * 4000)", "min(rotations(lamp * 900))", "1" + " if 1 else 1" * 1500,
    "row" + " * 4000000000" * 3, "yield", "await row", "*lamp, 1", "{1: 2}", "...", "",
]
rng = random.Random(0)
tokens = "row lamp size ( ( ) ) [ ] : , , + - * // % . if else not in 0 1 99 sorted zip min rotations abs < ==".split()
soups = [" ".join(rng.choices(tokens, k=rng.randint(1, 7))) for _ in range(4000)]
for text in texts + soups:
    started = time.process_time()
    try:
        gridabs.abstract(mdp, gridabs.providers.Rule(text))
        assert text not in texts, text[:50]
    except gridabs.errors.RuleError as error:
        assert len(str(error)) < 600
    assert time.process_time() - started < 2, text[:50]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory")
def test_hostile_text_gets_a_quick_error_under_a_cap_on_memory(tmp_path):
    done = subprocess.run([sys.executable, "-c", HOSTILE], capture_output=True, text=True, timeout=120, cwd=tmp_path)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
