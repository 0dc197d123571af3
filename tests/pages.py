"""Reading admin pages in tests."""

import lxml.html
from django.db import connection
from django.test.utils import CaptureQueriesContext


def text_of(response):
    """What a person reads on a page, or on a part of one."""
    assert response.status_code == 200
    return " ".join(lxml.html.fromstring(response.content.decode()).text_content().split())


def queries_for(client, url):
    client.get(url)  # fills the caches
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return len(queries)
