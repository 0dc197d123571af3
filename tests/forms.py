"""Reading a page and filling in its forms, as a browser would."""

import re

import lxml.html
from django.test import Client


def text_of(response):
    page = lxml.html.fromstring(response.content.decode())
    return " ".join(" ".join(page.xpath("//body//text()[not(ancestor::script)]")).split())


def opened(browser, url):
    """The values in the page's first form that asks for a reason."""
    response = browser.get(url, follow=True)
    form = lxml.html.fromstring(response.content.decode()).xpath("//form[.//*[@name='reason']]")[0]
    values = {}
    for name, value in form.form_values():
        sent = value.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
        values.setdefault(name, []).append(sent)
    return values


def save(browser, url, form=None, **typed):
    """Send the form with `typed` filled in. None unticks a box."""
    values = (form or opened(browser, url)) | {"reason": "Agreed on Monday"} | typed
    return browser.post(url, {name: value for name, value in values.items() if value is not None})


def secret_in(response):
    """The token or link on the page that `response` leads to."""
    return re.search(r'id="secret">(.*?)<', response.client.get(response.url).text)[1]


def accept(link, password="quiet yellow ferry ramp"):
    """A new browser that has chosen a password at a one-time link."""
    browser = Client()
    browser.post(link, dict.fromkeys(("new_password1", "new_password2"), password))
    return browser
