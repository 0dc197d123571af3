"""Properties of rules that hold for any call, facts and configuration."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from governance.containment import guard
from governance.containment.guard import Decision
from governance.policy import conditions
from governance.policy.rules import Condition, Index, RulePolicy, strictest_match
from tests.governance.containment.test_guard import (  # noqa: F401 (a fixture)
    STAGES,
    calls,
    freedom,
    rules_with,
    seeded,
    settings_of_rules,
    state,
)

ORDERED = st.sampled_from(["gt", "gte", "lt", "lte", "eq", "ne"])


def conditions_on(field, type_, ops, values):
    fixed = {"field": st.just(field), "type": st.just(type_)}
    return st.builds(Condition, op=ops, value=values, if_empty=st.booleans(), **fixed)


any_condition = st.one_of(
    conditions_on("deal.amount", "number", ORDERED, st.sampled_from(["0", "100"])),
    conditions_on("deal.amount", "number", st.sampled_from(conditions.EMPTINESS), st.none()),
    conditions_on("deal.stage", "choice", st.sampled_from(["in", "not_in"]), st.just(STAGES[:2])),
    conditions_on("hour", "hour", st.just("between"), st.permutations(["8", "18"])),
)
any_rule = st.builds(
    RulePolicy,
    name=st.just("A rule"),
    when=st.lists(any_condition, min_size=1, max_size=2),
    then=st.sampled_from(["ask", "deny"]),
    tools=st.sampled_from([(), (), ("append_note",), ("set_stage", "draft_email")]),
)
any_values = st.fixed_dictionaries(
    {},
    optional={"deal.amount": st.sampled_from(["", "5", "100.0", "NaN", "x"]), "hour": st.just("7")},
)


def under(policy, rules):
    return policy.model_copy(update={"rules": {str(n): rule for n, rule in enumerate(rules)}})


@seeded
@given(calls, state, any_values, settings_of_rules, st.lists(any_rule, min_size=1, max_size=3))
def test_adding_a_rule_never_allows_more(rules_with, call, state, values, chosen, rules):  # noqa: F811
    policy, state = rules_with(*chosen), replace(state, values=values)

    def verdict(policy):
        return guard.judge(call, state, policy)

    every = verdict(under(policy, rules))
    for left_out in range(len(rules)):
        fewer = under(policy, rules[:left_out] + rules[left_out + 1 :])
        assert freedom(every) <= freedom(verdict(fewer))
        assert every.decision != Decision.ALLOW or verdict(fewer).decision == Decision.ALLOW
        # A plan made under some rules is bound by those and by today's, whatever their ids.
        today = under(policy, [rules[left_out]])
        assert freedom(verdict(fewer.tightened_by(today))) == freedom(every)


@seeded
@given(st.lists(any_rule, max_size=6), st.lists(any_values, min_size=2, max_size=4))
def test_an_index_finds_the_rule_that_trying_them_all_finds(rules, steps):
    rules = [rule.model_copy(update={"name": str(n)}) for n, rule in enumerate(rules)]
    index = Index(rules)

    for values in steps:
        found = strictest_match(index.shortlist(values), "append_note", values)
        assert found == strictest_match(rules, "append_note", values)


@pytest.mark.parametrize(
    ("type_", "op", "value", "matching", "other"),
    [
        ("number", "gt", "100", ["100.5", "1E3", "NaN", "lots", None], ["100.0", "-200", ""]),
        ("number", "lte", "100", ["100.00", "0"], ["101"]),
        ("number", "eq", "0", ["0.0"], ["1", ""]),
        ("date", "lt", "2030-01-02", ["2030-01-01", "soon"], ["2030-01-02"]),
        ("text", "ne", "Acme BV", ["Acme"], [" acme  bv"]),
        ("choice", "in", ["a", "b"], ["b", "c;a"], ["c", "ab"]),
        ("choice", "not_in", ["a"], ["b"], ["a", "b;a"]),
        ("choice", "not_empty", None, ["a", None], ["", " "]),
        ("hour", "between", ["18", "8"], ["18", "23", "0", "7"], ["8", "17"]),
        ("hour", "between", ["8", "18"], ["8", "17"], ["18", "7"]),
    ],
)
def test_what_a_condition_matches(type_, op, value, matching, other):
    when = Condition(field="x", op=op, value=value, if_empty=False, type=type_)
    rule = RulePolicy(name="A rule", when=[when], then="ask", tools=[])

    def matches(text):
        return bool(strictest_match([rule], "append_note", {} if text is None else {"x": text}))

    assert [text for text in matching + other if matches(text)] == matching
