"""The mutations keep up with the code. `scripts/drills mutations` runs them."""

import ast

import pytest

from tests.drills import mutating
from tests.drills.mutations import MUTATIONS


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda each: each.name)
def test_a_mutation_still_finds_its_check_and_its_test(mutation):
    original = (mutating.ROOT / mutation.path).read_text()

    assert ast.dump(ast.parse(mutating.mutated(mutation))) != ast.dump(ast.parse(original))
    assert mutating.locate(mutation.test)


def test_every_promise_has_several_mutations():
    promises = [each.name.partition("_")[0] for each in MUTATIONS]

    assert all(promises.count(f"p{number}") > 1 for number in range(1, 11))


def test_a_pattern_that_no_longer_matches_is_an_error():
    with pytest.raises(LookupError, match="is 0 times in"):
        mutating.mutated(MUTATIONS[0]._replace(check="if this_has_been_renamed:"))
