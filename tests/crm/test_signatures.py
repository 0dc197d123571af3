import pytest

from crm.signatures import is_valid, sign

# HubSpot's published example.
SIGNED = {
    "secret": "cfc68c0b-4b4e-4ef8-b764-95350e4ea479",
    "method": "POST",
    "url": "https://webhook.site/335453f5-94b3-49d9-b684-a55354d4b8df",
    "timestamp": "1752613922216",
    "body": b'[{"eventId":531833541,"subscriptionId":3923621,"portalId":48807704,'
    b'"appId":16111050,"occurredAt":1752613920733,"subscriptionType":"contact.creation",'
    b'"attemptNumber":0,"objectId":138017612137,"changeFlag":"CREATED",'
    b'"changeSource":"CRM_UI","sourceId":"userId:76023669"}]',
}
VECTOR = SIGNED | {"signature": "gbj1XPRvUt0noT7i7fXfTzOD4sLzQmf0VT28ZYq0EYg=", "now": 1752613923}


def test_the_public_vector_is_accepted():
    assert is_valid(**VECTOR)


@pytest.mark.parametrize(
    "change",
    [
        {"now": VECTOR["now"] + 301},
        {"now": VECTOR["now"] - 62},
        {"body": b"[]"},
        {"url": "https://example.com/"},
        {"signature": None},
        {"signature": "é"},
        {"timestamp": "9" * 5000},
        {"secret": "", "signature": sign(**SIGNED | {"secret": ""})},
    ],
)
def test_anything_else_is_refused(change):
    assert not is_valid(**VECTOR | change)


def test_only_the_listed_escapes_are_decoded():
    def signed(query):
        return sign(**SIGNED | {"url": f"https://example.com/?{query}"})

    assert signed("a%40b") == signed("a@b")
    assert signed("a%20b") != signed("a b")
