"""The checks of the ops-lead's rules."""

from tests.drills.mutation import Mutation

RULES = [
    Mutation(
        "p1_rule_does_not_refuse",
        "governance/containment/guard.py",
        "if match and match.rule.then == Rule.Then.DENY:",
        "if False:",
        "test_a_rule_refuses_one_tool",
    ),
    Mutation(
        "p1_unreadable_value_passes",
        "governance/policy/rules.py",
        "assumed = condition.field",
        "break",
        "test_what_a_condition_matches",
    ),
    Mutation(
        "p1_outside_agent_picks_its_rules",
        "governance/containment/guard.py",
        "del values[rules.INTENT]",
        "pass",
        "test_an_outside_agent_escapes_no_rule",
    ),
    Mutation(
        "p7_new_rule_spares_what_waits",
        "governance/policy/snapshots.py",
        "if self.rules.get(key) != rule",
        "if False",
        "test_a_new_rule_stops_a_change",
    ),
]
