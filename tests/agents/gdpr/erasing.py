"""Erasing Anna, and reading what that leaves."""

import re

from agents.gdpr import erasure
from governance.models import PrivacyRequest, VaultItem
from governance.privacy import vault


def erase(company):
    """Returns the result, and the page of its request."""
    result = erasure.erase_person(actor=company.operator, email=company.anna.email, reason="Asked")
    return result, f"/admin/privacy/{result['request']}/"


def listed(browser, url):
    return list(dict.fromkeys(re.findall(r'name="place" value="(.*?)"', browser.get(url).text)))


def is_open():
    return PrivacyRequest.objects.get(kind="erase").completed_at is None


def prompt_of(run):
    return vault.decrypt(VaultItem.objects.get(run_id=run.pk, kind="prompt")).decode()
