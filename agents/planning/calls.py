"""A model call within the fence: halt, breaker and budget first, the real cost afterwards."""

import hashlib
import time
from decimal import Decimal
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Run
from agents.planning import client
from agents.planning.client import ModelError, Reply
from agents.planning.prompt import as_text
from agents.running import limits
from agents.running.session import Session
from agents.running.stops import HALTED, Pause, Stop
from governance import alerts, breakers, budgets
from governance.audit.events import Event
from governance.budgets import BYTES_PER_TOKEN, Fit
from governance.models import VaultItem
from governance.rules import Price
from governance.text import storable

ATTEMPTS = 3
BACKOFF_SECONDS = 0.5
LONGEST_SLEEP = 5  # for a longer wait the run is put down, which frees the thread
HIDDEN_TOKENS = 1000  # the vendor's own text about tool use


def ask(session: Session, request: dict[str, Any]) -> Reply:
    price = session.rules.prices.get(request["model"])
    if price is None:
        raise Stop(Run.StopReason.ERROR, "unpriced_model")
    while True:
        try:
            return _attempt(session, request, price)
        except ModelError as error:
            failures = session.run.model_failures
            if not error.transient or failures >= ATTEMPTS:
                raise Stop(Run.StopReason.ERROR, "model_failed", error.code) from error
            wait = max(error.retry_after, BACKOFF_SECONDS * 2 ** (failures - 1))
            if wait > LONGEST_SLEEP:
                raise Pause("model_failed", seconds=wait) from error
            time.sleep(wait)


def _attempt(session: Session, request: dict[str, Any], price: Price) -> Reply:
    body = as_text(request).encode()
    limits.check_time(session)
    limits.check_tokens(session, expected=len(body) // BYTES_PER_TOKEN)
    bound = budgets.upper_bound(
        price, input_tokens=len(body) + HIDDEN_TOKENS, output_tokens=request["max_tokens"]
    )
    _authorise(session, body, bound)
    if session.is_halted():
        _settle(session, Decimal(0), code=HALTED)
        session.add(model_calls=-1)
        raise Pause(HALTED)

    began = time.monotonic()
    try:
        reply, answer = client.send(body)
    except ModelError as error:
        with session.commit():
            _settle(session, bound if error.maybe_billed else Decimal(0), code=error.code)
            _note_failure(session, error)
        raise
    used, latency = reply.used, int((time.monotonic() - began) * 1000)
    _settle(session, used.cost(price), code="ok", latency_ms=latency, **vars(used))
    session.add(tokens=used.tokens)
    session.set(model_version=storable(reply.model))
    session.keep(VaultItem.Kind.RESPONSE, answer)
    session.save()
    if session.gate.failing:
        breakers.note_success(breakers.MODEL)
    limits.check_tokens(session)
    return reply


def _authorise(session: Session, body: bytes, bound: Decimal) -> None:
    with session.authorising(breakers.MODEL):
        session.pass_breaker(breakers.MODEL)
        day = session.rules.day_of(timezone.now())
        fit = budgets.reserve(day, bound, session.rules.usd_per_day)
        if fit == Fit.WAIT:
            raise Pause("budget", seconds=0.5)
        if fit == Fit.RESERVED:
            session.set(reserved_usd=bound, reserved_on=day)
            _note_call(session, body, bound)
    if fit == Fit.CAP_REACHED:
        limits.day_is_spent(session)


def _note_call(session: Session, body: bytes, bound: Decimal) -> None:
    session.add(model_calls=1)
    session.set(prompt_hash=hashlib.sha256(body).hexdigest())
    session.keep(VaultItem.Kind.PROMPT, body)
    session.note(
        Event.MODEL_CALL,
        figures={
            "model": session.rules.model,
            "attempt": session.run.model_calls,
            "reserved_usd": f"{bound:f}",
        },
        prompt_hash=session.run.prompt_hash,
    )


def _settle(session: Session, cost: Decimal, *, code: str, **figures: int) -> None:
    session.settle_reservation(cost)
    session.note(Event.MODEL_RESULT, code=code, figures={"cost_usd": f"{cost:f}", **figures})


def _note_failure(session: Session, error: ModelError) -> None:
    session.add(model_failures=1)
    if error.code not in ("http_400", "http_413"):  # about this request, not about the service
        breakers.note_failure(breakers.MODEL, session.rules)
    if not error.transient:
        alerts.send(
            "model",
            _("The model refuses our requests (%(code)s). Meanwhile tickets go to people."),
            {"code": error.code},
            about=error.code,
            link="/admin/setup/",
        )
