"""Calling the model: check the halt, breaker and budget first, and settle the real cost after."""

import hashlib
import time
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Run
from agents.planning import client, providers
from agents.planning.client import Reply
from agents.planning.errors import ModelError
from agents.runs import limits, rehearsing
from agents.runs.context import RunContext
from agents.runs.stops import BUDGET, HALTED, Pause, Stop
from governance.alerts import links, outbox
from governance.containment import breakers, budgets
from governance.containment.budgets import BYTES_PER_TOKEN, Fit
from governance.host import pool
from governance.models import Event, VaultItem
from governance.policy.snapshots import Price
from governance.text import storable

ATTEMPTS = 3
BACKOFF_SECONDS = 0.5
LONGEST_SLEEP = 5  # for a longer wait the run is paused, which frees the thread
HIDDEN_TOKENS = 1000  # the vendor's own text about tool use


def ask(context: RunContext, request: dict[str, Any]) -> Reply:
    price = context.policy.prices.get(request["model"])
    if price is None:
        raise Stop(Run.StopReason.ERROR, "unpriced_model")
    while True:
        try:
            return _attempt(context, request, price)
        except ModelError as error:
            failures = context.run.model_failures
            if not error.transient or failures >= ATTEMPTS:
                raise Stop(Run.StopReason.ERROR, "model_failed", error.why) from error
            wait = max(error.retry_after, BACKOFF_SECONDS * 2 ** (failures - 1))
            if wait > LONGEST_SLEEP:
                raise Pause("model_failed", seconds=wait) from error
            pool.sleep(wait)


def upper_bound(price: Price, body: bytes, max_tokens: int) -> Decimal:
    tokens = len(body) + HIDDEN_TOKENS
    return budgets.upper_bound(price, input_tokens=tokens, output_tokens=max_tokens)


def _attempt(context: RunContext, request: dict[str, Any], price: Price) -> Reply:
    prepared = providers.current().prepare(request)
    body = prepared.body
    limits.check_time(context)
    limits.check_tokens(context, expected=len(body) // BYTES_PER_TOKEN)
    bound = upper_bound(price, body, request["max_tokens"])
    _authorise(context, body, bound)
    if context.is_halted():
        _settle(context, Decimal(0), code=HALTED)
        context.add(model_calls=-1)
        raise Pause(HALTED)

    began = time.monotonic()
    try:
        with context.waiting_for_model(), pool.waiting():
            reply, answer = client.send(prepared)
    except ModelError as error:
        cost = bound if error.maybe_billed else Decimal(0)
        with context.commit():
            _settle(context, cost, code=error.code)
            _record_failure(context, error, cost)
        raise
    used, latency = reply.used, int((time.monotonic() - began) * 1000)
    _settle(context, used.cost(price), code="ok", latency_ms=latency, **vars(used))
    context.add(tokens=used.tokens)
    context.set(model_version=storable(reply.model))
    context.store_in_vault(VaultItem.Kind.RESPONSE, answer)
    context.save()
    context.close_breaker(breakers.MODEL)
    limits.check_tokens(context)
    return reply


def _authorise(context: RunContext, body: bytes, bound: Decimal) -> None:
    with context.authorising(breakers.MODEL):
        context.check_breaker(breakers.MODEL)
        day = context.policy.day_of(timezone.now())
        fit = rehearsing.fit_in_own_budget(context.run.rehearsal, bound)
        if fit == Fit.CAP_REACHED:
            raise Stop(Run.StopReason.LIMIT, "own_budget")
        if fit == Fit.RESERVED:
            cap = context.policy.usd_per_day
            fit = budgets.reserve(day, bound, cap, trial=context.run.is_simulated)
        if fit == Fit.WAIT:
            raise Pause(BUDGET, seconds=budgets.RETRY_SECONDS)
        if fit == Fit.RESERVED:
            context.set(reserved_usd=bound, reserved_on=day)
            _audit_call(context, body, bound)
    if fit == Fit.CAP_REACHED:
        limits.day_is_spent(context)


def _audit_call(context: RunContext, body: bytes, bound: Decimal) -> None:
    context.add(model_calls=1)
    context.set(prompt_hash=hashlib.sha256(body).hexdigest())
    context.store_in_vault(VaultItem.Kind.PROMPT, body)
    context.audit(
        Event.MODEL_CALL,
        figures={
            "model": context.policy.model,
            "processor": settings.MODEL_HOST.processor,
            "attempt": context.run.model_calls,
            "reserved_usd": f"{bound:f}",
        },
        prompt_hash=context.run.prompt_hash,
    )


def _settle(context: RunContext, cost: Decimal, *, code: str, **figures: int) -> None:
    context.settle_reservation(cost)
    context.audit(Event.MODEL_RESULT, code=code, figures={"cost_usd": f"{cost:f}", **figures})


def _record_failure(context: RunContext, error: ModelError, cost: Decimal) -> None:
    is_real, policy = not context.run.is_simulated, context.policy
    if is_real and error.transient and breakers.record_failure(breakers.MODEL, policy, cost):
        # The outage was known, so this call uses up none of the ticket's tries or time.
        context.start_clock()
        return
    context.add(model_failures=1)
    if error.transient or not is_real:
        return
    # Waiting would not help, so no breaker may keep the other tickets from people.
    context.close_breaker(breakers.MODEL)
    outbox.send(
        "model",
        _("The model refuses our requests, so those tickets go to people. %(why)s"),
        {"why": error.why},
        about=error.code,
        link=links.to("setup"),
        run_id=context.run.pk,
    )
