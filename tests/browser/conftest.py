"""Chromium against the live test server. No page may log an error or ask another host."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

PASSWORD = "a password for the tests"


@pytest.fixture(scope="module")
def chromium():
    """For one module only: while Playwright runs, its event loop occupies this thread."""
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        # With none on the PATH, Playwright takes the one from `playwright install chromium`.
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def browser_page(chromium, live_server, db):
    """A page whose `goto` takes a path."""
    context = chromium.new_context(
        base_url=live_server.url, viewport={"width": 1280, "height": 900}
    )
    context.set_default_timeout(20_000)
    faults = []

    def refuse(route):
        faults.append(f"Request to {route.request.url}")
        route.abort()

    context.route(lambda url: urlsplit(url).hostname not in ("localhost", "127.0.0.1"), refuse)
    page = context.new_page()
    page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def sign_in():
    """`sign_in(page, user)` goes through the sign-in form and ends on the home page."""

    def sign_in(page, user):
        user.set_password(PASSWORD)
        user.save(update_fields=["password"])
        page.goto("/admin/login/?next=/admin/")
        page.fill("[name=username]", user.get_username())
        page.fill("[name=password]", PASSWORD)
        page.press("[name=password]", "Enter")
        page.wait_for_url(lambda url: urlsplit(url).path == "/admin/")

    return sign_in
