"""How each host of the model is called: the SDK's client for it, and the request it expects.

Credentials come from Inkader's own settings only. Given none, the SDK would search the environment,
the home folder and the cloud's metadata service, and might use what is meant for another program.
"""

import os
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import quote

import anthropic
from anthropic._constants import ANTHROPIC_API_VERSION
from django.conf import settings
from pydantic_core import to_json

from agents.planning.errors import ModelError
from governance.host.model_host import Kind, ModelHost

# Without telemetry, which another program's variables could turn on, with prompts in it.
OPTIONS: dict[str, Any] = {"max_retries": 0, "open_telemetry": False}
VERTEX_SCOPE = "https://www.googleapis.com/auth/cloud-platform"

Client = anthropic.Anthropic | anthropic.AnthropicBedrockMantle | anthropic.AnthropicVertex


class Request(NamedTuple):
    model: str  # as the host names it
    body: bytes  # exactly what is sent, and what the vault keeps


class Provider:
    """Anthropic's own API, or any server that speaks it."""

    def __init__(self, host: ModelHost, key: str, base_url: str) -> None:
        self.host, self.key, self.base_url = host, key, base_url
        # The SDK has no option against this variable, which is meant for other programs.
        os.environ.pop("ANTHROPIC_CUSTOM_HEADERS", None)

    @cached_property
    def client(self) -> Client:
        """Raises `ModelError` if it lacks what it needs to sign in."""
        if self.host.kind == Kind.ANTHROPIC and not self.key:
            raise ModelError("model_no_key")
        return anthropic.Anthropic(api_key=self.key or "none", base_url=self.base_url, **OPTIONS)

    @property
    def sign_in_errors(self) -> tuple[type[Exception], ...]:
        """What its library for credentials raises, always before a request has left."""
        return ()

    def prepare(self, request: dict[str, Any]) -> Request:
        return Request(request["model"], to_json(request))

    def path(self, model: str) -> str:
        return "/v1/messages"


class Bedrock(Provider):
    @cached_property
    def client(self) -> Client:
        host = self.host
        if host.api_key:
            login: dict[str, Any] = {"api_key": host.api_key}
        elif host.access_key_id and host.secret_access_key:
            _library("boto3", extra="bedrock")
            login = {"aws_access_key": host.access_key_id, "aws_secret_key": host.secret_access_key}
        else:
            raise ModelError("model_no_key")
        return anthropic.AnthropicBedrockMantle(
            aws_region=host.place, base_url=host.base_url, **login, **OPTIONS
        )

    @property
    def sign_in_errors(self) -> tuple[type[Exception], ...]:
        return () if self.host.api_key else (import_module("botocore.exceptions").BotoCoreError,)

    def prepare(self, request: dict[str, Any]) -> Request:
        name = request["model"]
        return super().prepare(request | {"model": name if "." in name else f"anthropic.{name}"})


class Vertex(Provider):
    """The SDK would rewrite a request after the vault has it, so that is done here, before."""

    @cached_property
    def credentials(self) -> Any:
        accounts = _library("google.oauth2.service_account", extra="vertex")
        if not (file := self.host.credentials_file):
            raise ModelError("model_no_key")
        try:
            return accounts.Credentials.from_service_account_file(
                os.path.expanduser(file), scopes=[VERTEX_SCOPE]
            )
        except OSError as error:
            raise ModelError("model_no_key", detail=f"{file}: {error.strerror}") from error
        except (ValueError, AttributeError) as error:  # its text could quote the key
            raise ModelError("model_no_key", detail=f"{file}: no service account's key") from error

    @cached_property
    def project(self) -> str:
        if not (project := self.host.project or self.credentials.project_id):
            raise ModelError("model_no_key", detail="INKADER_VERTEX_PROJECT")
        return str(project)

    @cached_property
    def client(self) -> Client:
        os.environ.pop("ANTHROPIC_VERTEX_BASE_URL", None)  # it would overrule the region
        return anthropic.AnthropicVertex(
            region=self.host.place,
            project_id=self.project,
            credentials=self.credentials,
            base_url=self.host.base_url or None,
            **OPTIONS,
        )

    @property
    def sign_in_errors(self) -> tuple[type[Exception], ...]:
        return (import_module("google.auth.exceptions").GoogleAuthError,)

    def prepare(self, request: dict[str, Any]) -> Request:
        body = {name: value for name, value in request.items() if name != "model"}
        body["anthropic_version"] = ANTHROPIC_API_VERSION
        return Request(request["model"], to_json(body))

    def path(self, model: str) -> str:
        where = f"/projects/{quote(self.project, safe=':')}/locations/{self.host.place}"
        return f"{where}/publishers/anthropic/models/{quote(model, safe='@')}:rawPredict"


def current() -> Provider:
    return _provider(settings.MODEL_HOST, settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL)


@lru_cache(maxsize=2)
def _provider(host: ModelHost, key: str, base_url: str) -> Provider:
    return {Kind.BEDROCK: Bedrock, Kind.VERTEX: Vertex}.get(host.kind, Provider)(
        host, key, base_url
    )


def _library(name: str, *, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ModelError("model_no_library", detail=f"pip install 'inkader[{extra}]'") from error
