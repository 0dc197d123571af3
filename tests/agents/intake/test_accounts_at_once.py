import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from agents.intake.accounts import Account


def test_a_run_that_waits_for_its_deals_holds_up_no_other_run():
    both_asking = threading.Barrier(2, timeout=10)
    reader = SimpleNamespace(deals=lambda ids: [both_asking.wait()])
    accounts = [Account(reader, SimpleNamespace(deal_ids=[])) for _ in range(2)]

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lambda account: account.deals, accounts)) == [[0], [1]]
