import pytest

from governance.store import redis


@pytest.fixture
def portal(hubspot):
    """The sandbox's records, for tests that need no database."""
    redis().flushall()
    yield hubspot.portal
    redis().flushall()


@pytest.fixture
def anna(portal):
    return portal.add_customer("anna@tulpenhof.example", last_name="Jansen")
