"""Finding and removing a person inside the vault, where no query can look."""

import json
from collections.abc import Iterable
from contextlib import suppress
from email import encoders, message_from_bytes
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.policy import Compat32
from typing import Any

from django.db.models import QuerySet

from agents.intake import mail
from agents.privacy.scrubbing import ERASED, Scrubber, within_json
from governance import keys
from governance.errors import Invalid
from governance.models import VaultItem
from governance.privacy import vault
from governance.privacy.masking import ADDRESS

Kind = VaultItem.Kind
_as_text = HeaderRegistry(use_default_map=False)


class _Unfolded(Compat32):
    """Writes each header on one line. The library's own folding raises on malformed ones."""

    def fold_binary(self, name: str, value: str) -> bytes:
        return f"{name}: {' '.join(value.split())}\n".encode(errors="surrogateescape")


def index() -> None:
    """Note which addresses each new mail and case holds. Prompts and responses repeat those."""
    new = _sources().filter(mentions=None)
    for item in new.iterator(20):
        new.filter(pk=item.pk).update(mentions=_tags(_addresses_in(item)))


def runs_holding(addresses: Iterable[str]) -> set[int]:
    index()
    items = VaultItem.objects.filter(mentions__overlap=_tags(addresses))
    return set(items.values_list("run_id", flat=True))


def all_addresses() -> set[str]:
    """Opens every mail and case."""
    return {address for item in _sources().iterator(20) for address in _addresses_in(item)}


def _sources() -> QuerySet[VaultItem]:
    return VaultItem.objects.filter(kind__in=[Kind.MAIL, Kind.CASE], key_id__in=vault.keyring())


def _addresses_in(item: VaultItem) -> set[str]:
    return {each.lower().lstrip("'") for each in ADDRESS.findall(_readable(item))}


def _tags(addresses: Iterable[str]) -> list[str]:
    return [keys.blind("mention", address)[:16] for address in addresses]


def _readable(item: VaultItem) -> str:
    content = vault.decrypt(item)
    if item.kind == Kind.CASE:
        return content.decode().replace(r"\n", " ").replace(r"\t", " ")
    return _mail_as_text(content)


def _mail_as_text(content: bytes) -> str:
    if (message := _as_message(content)) is None:
        return content.decode(errors="replace")
    lines = []
    for part in message.walk():
        lines += [f"{name}: {_header(raw)}" for name, raw in part.raw_items()]
        lines += ["", part.preamble or "", _text(part), part.epilogue or ""]
    return "\n".join(lines)


def _as_message(content: bytes) -> Message | None:
    """The vault holds a whole mail, or only the body of one that came without headers."""
    try:
        mail.parse(content)  # it also refuses a structure that would be too costly to walk
    except Invalid:
        return None
    return message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())


def _header(raw: str) -> str:
    return str(_as_text("header", " ".join(raw[: mail.MAX_HEADER].split())))


def _text(part: Message) -> str:
    payload = part.get_payload(decode=True)
    # A multipart whose boundary is missing has a text for a payload.
    if part.get_content_maintype() not in ("text", "multipart") or not isinstance(payload, bytes):
        return ""
    return mail.decode(payload, part.get_content_charset())


def scrub(items: QuerySet[VaultItem], scrubber: Scrubber, *, same_deal: bool, save: bool) -> bool:
    """Whether any item holds the person, who with `save` is taken out.

    A shared deal's history can be their mail and notes about them, so it goes whole.
    """
    found = False
    for item in items.iterator(20):
        old = vault.decrypt(item)
        if item.kind == Kind.MAIL:
            new = _scrub_mail(old, scrubber)
        else:
            text = old.decode()
            new = scrubber(_without_activity(text) if same_deal else text).encode()
        if new != old:
            found = True
            if save:
                vault.replace(item, new)
    return found


def _without_activity(value: Any) -> Any:
    match value:
        case {"activity": list() as activity}:
            gone = {"subject": "", "text": ERASED}
            return value | {"activity": [a | gone for a in activity if isinstance(a, dict)]}
        case dict():
            return {key: _without_activity(item) for key, item in value.items()}
        case list():
            return [_without_activity(item) for item in value]
        case str():
            return within_json(value, _without_activity) or value
    return value


def _scrub_mail(content: bytes, scrubber: Scrubber) -> bytes:
    text = _mail_as_text(content)
    if not scrubber.pattern.search(text):
        return content
    if message := _as_message(content):
        # The library raises on some broken mail. Then its words are kept, without its structure.
        with suppress(UnicodeError, TypeError):
            for part in message.walk():
                _scrub_part(part, scrubber)
            rewritten = message.as_bytes(policy=_Unfolded())
            if not scrubber.pattern.search(_mail_as_text(rewritten)):
                return rewritten
    return scrubber.text(text).encode(errors="replace")


def _scrub_part(part: Message, scrubber: Scrubber) -> None:
    headers, text = list(part.raw_items()), _text(part)
    for name, _raw in headers:
        del part[name]
    for name, raw in headers:
        old = _header(raw)
        part[name] = raw if (new := scrubber.text(old)) == old else new
    if scrubber.pattern.search(text):
        del part["Content-Transfer-Encoding"]
        part.set_param("charset", "utf-8")
        part.set_payload(scrubber.text(text).encode(errors="replace"))
        encoders.encode_quopri(part)


def replace_in_prompts(items: QuerySet[VaultItem], passages: dict[str, str]) -> None:
    """Replace passages of the instructions, which every prompt of their time repeats."""

    def quoted(text: str) -> bytes:
        return json.dumps(text, ensure_ascii=False)[1:-1].encode()

    for item in items.filter(kind=Kind.PROMPT).iterator(100):
        old = new = vault.decrypt(item)
        for passage, replacement in passages.items():
            new = new.replace(quoted(passage), quoted(replacement))
        if new != old:
            vault.replace(item, new)
