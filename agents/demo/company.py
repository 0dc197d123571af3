"""Setting the demo company up: its first operator, its stages and, unless fresh, its first week."""

from django.contrib.auth.models import User

from agents import install
from crm import pipelines
from governance import policy, tokens
from governance.actors import SYSTEM, Actor, Role, for_user
from governance.models import Policy

DOMAIN = "kadewerk.example"
REASON = "Demo set-up"


def set_up(fresh: bool) -> dict[str, str]:
    """The login and an API token; nothing if the demo was set up before."""
    login = install.create_first_operator()
    if login is None:
        return {}
    username, password = login
    User.objects.filter(username=username).update(
        first_name="Olga", last_name="Visser", email=f"olga@{DOMAIN}"
    )
    operator = for_user(User.objects.get(username=username))
    if fresh:
        _connect(operator)
    else:
        from agents.demo import week  # loads the model's SDK, which is slow

        with week.at_its_start():
            _connect(operator)
        week.live_through(operator)
    _token, secret = tokens.issue(
        name="Demo", role=Role.ADMIN, days=tokens.MAX_DAYS, actor=operator, reason=REASON
    )
    return {"username": username, "password": password, "api_token": secret}


def _connect(operator: Actor) -> None:
    pipelines.sync(actor=SYSTEM)
    policy.edit(Policy.objects.get(), {"colleague_domains": DOMAIN}, actor=operator, reason=REASON)
