from datetime import timedelta

import pytest

from agents.models import Run
from agents.operations import hubspot_sync


class Inbox:
    def __init__(self, company, clock):
        self.company, self.clock = company, clock

    def triage(self):
        """Poll, let the mail settle and work on it. Returns the runs that were waiting."""
        hubspot_sync.poll()
        waiting = list(Run.objects.filter(policy_version=None).values_list("pk", flat=True))
        self.clock.shift(timedelta(minutes=10))
        self.company.work()
        return list(Run.objects.filter(pk__in=waiting).order_by("pk"))


@pytest.fixture
def inbox(company, clock):
    company.portal.configure(searches_per_second=1000)  # a moved clock upsets the count
    return Inbox(company, clock)


@pytest.fixture
def storage(company):
    """A second open deal of Anna's."""
    company.go_live()
    return company.portal.add_deal(company.anna, name="Tulpenhof: Cold storage Venlo")
