import pytest
from redis import TimeoutError

from governance.host import store


def test_a_command_goes_through_after_redis_has_hung_up(db):
    first = store.command("CLIENT", "ID")
    store.redis().client_kill_filter(_id=first)
    assert store.command("CLIENT", "ID") != first


@pytest.mark.slow
def test_p4_an_answer_that_comes_too_late_is_not_taken_for_the_next_one(db):
    with pytest.raises(TimeoutError):
        store.command("BLPOP", "awaited", 0)
    store.redis().rpush("awaited", "late")
    assert store.command("ECHO", "next") == b"next"
