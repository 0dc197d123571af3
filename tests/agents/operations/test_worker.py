from concurrent.futures import ThreadPoolExecutor, wait

from agents.operations import worker


def test_a_job_waits_for_the_one_before_until_that_has_ended(monkeypatch):
    monkeypatch.setattr(worker, "HEAD_START_SECONDS", 600)
    head_start = worker.HeadStart()
    first_ended = head_start.take()
    with ThreadPoolExecutor() as threads:
        second = threads.submit(head_start.take)
        has_started = wait([second], timeout=0.05).done
        first_ended.set()
    assert not has_started
    assert not second.result().is_set()


def test_a_job_that_lasts_holds_up_no_other():
    head_start = worker.HeadStart()
    first_ended = head_start.take()
    assert head_start.take() is not first_ended
