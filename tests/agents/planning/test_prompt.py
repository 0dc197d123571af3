import sys

from agents.planning import prompt, providers


def test_p9_text_is_found_in_a_stored_request_as_the_prompt_would_write_it():
    characters = (chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    request = {"model": "any", "text": "".join(characters)}
    is_alike = providers.current().prepare(request).body == prompt.as_text(request).encode()
    assert is_alike  # a comparison's diff would be megabytes
