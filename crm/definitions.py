"""HubSpot's list of properties, and which of them no field tool may set."""

import re

from django.utils.translation import gettext as _

from crm import client
from crm.errors import CrmError
from crm.objects import Page, Wire
from crm.records import PLURALS
from governance.properties import Object, PropertyPolicy, Type

PATH = f"/crm/properties/{client.API_VERSION}"
MAX_LABEL = 200
_NAME = re.compile(r"\w{1,200}", re.ASCII)
_TYPES = {
    "enumeration": Type.CHOICE,
    "string": Type.TEXT,
    "number": Type.NUMBER,
    "date": Type.DATE,
    "datetime": Type.DATETIME,
    "bool": Type.BOOL,
}
# Not `checkbox`: it holds several values, and setting one would drop the others.
_ONE_PLAIN_VALUE = {"text", "textarea", "number", "date", "select", "radio", "booleancheckbox"}
# What has a fence of its own, or decides whose mail a record gets. Custom properties are matched
# by their name too, since a "billing_email" or "newsletter_opt_out" does the same job.
_FENCED = re.compile(
    r"dealstage|lifecyclestage|(hs_)?pipeline(_stage)?|amount(_in_home_currency)?"
    r"|deal_currency_code|hs_exchange_rate|hubspot_(owner|team)_id|associatedcompanyid"
    r"|hs_legal_basis|hs_marketable_.*|.*(opt(ed)?_?(out|in)(?![a-z])|unsubscri|consent|do_not_).*",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"e_?mail|mail_?adres", re.IGNORECASE)
_COMPANY_DOMAIN = ("domain", "website", "hs_additional_domains")


class _Option(Wire):
    value: str
    label: str = ""
    hidden: bool | None = None


class _Modification(Wire):
    read_only_value: bool = False


class Definition(Wire):
    name: str
    label: str = ""
    type: str
    field_type: str = ""
    options: list[_Option] | None = None
    archived: bool | None = None
    hidden: bool | None = None
    calculated: bool | None = None
    calculation_formula: str | None = None
    has_unique_value: bool | None = None
    external_options: bool | None = None
    referenced_object_type: str | None = None
    show_currency_symbol: bool | None = None
    currency_property_name: str | None = None
    number_display_hint: str | None = None
    text_display_hint: str | None = None
    data_sensitivity: str | None = None
    modification_metadata: _Modification | None = None

    @property
    def is_offered(self) -> bool:
        """A sensitive property is neither read nor set."""
        is_sensitive = self.data_sensitivity not in (None, "non_sensitive")
        return not (self.archived or is_sensitive) and bool(_NAME.fullmatch(self.name))

    def known_as(self, of: str) -> PropertyPolicy:
        kind = _TYPES.get(self.type, Type.TEXT)
        if self.field_type == "booleancheckbox":
            kind = Type.BOOL
        elif self.field_type == "checkbox" or self.external_options:
            kind = Type.TEXT
        options = (self.options or []) if kind == Type.CHOICE else []
        is_currency = self.show_currency_symbol or self.currency_property_name
        return PropertyPolicy(
            object=Object(of),
            name=self.name,
            label=self.label.strip()[:MAX_LABEL] or self.name,
            type=kind,
            choices=tuple(
                (each.value, each.label or each.value) for each in options if not each.hidden
            ),
            money=bool(is_currency or self.number_display_hint == "currency"),
        )

    def why_not_a_tool(self, of: str) -> str:
        """Empty if a field tool may set it."""
        is_address = self.text_display_hint == "email" or (
            self.type == "string" and _ADDRESS.search(self.name)
        )
        is_domain = of == Object.COMPANY and self.name in _COMPANY_DOMAIN
        if _FENCED.fullmatch(self.name) or self.referenced_object_type or is_address or is_domain:
            return _(
                "Stage, pipeline, amount, owner, mail addresses and opt-outs have safeguards of "
                "their own, so no field tool can set them."
            )
        if self.calculated or self.calculation_formula:
            return _("HubSpot calculates this property.")
        if self.hidden or (
            self.modification_metadata and self.modification_metadata.read_only_value
        ):
            return _("This property is read-only in HubSpot.")
        if self.has_unique_value:
            return _("This property is unique: HubSpot tells records apart by it.")
        is_plain = self.type in _TYPES and self.field_type in _ONE_PLAIN_VALUE
        if not is_plain or self.external_options:
            return _("A tool can set one choice, a date, a number, yes or no, or a short text.")
        return ""


def listed(of: str) -> dict[str, Definition]:
    """The properties of deals, contacts or companies, by name."""
    page = client.call(Page[Definition], "GET", f"{PATH}/{PLURALS[of]}")
    return {each.name: each for each in page.results if each.is_offered}


def find(of: str, name: str, *, timeout: float = client.TIMEOUT) -> Definition | None:
    if not _NAME.fullmatch(name):
        return None
    try:
        found = client.call(Definition, "GET", f"{PATH}/{PLURALS[of]}/{name}", timeout=timeout)
    except CrmError as error:
        if error.code == "not_found":
            return None
        raise
    return found if found.is_offered else None
