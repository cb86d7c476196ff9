"""Links that the first release's Share button wrote for tests/samples/store-1.zip, with what its page showed."""

import json

from playwright.sync_api import expect

from tests.support.browser import FROZEN_MODEL, share, visit, what_is_shown
from tests.support.files import SAMPLES


def test_released_links_show_what_they_showed(page, stalled):
    links = json.loads((SAMPLES / "view-links-1.json").read_text())
    assert len(links) >= 5
    for fragment, shown in links.items():
        visit(page, stalled, FROZEN_MODEL, fragment)
        assert what_is_shown(page) == shown, fragment
        expect(page.locator(".toast")).to_have_count(0)
        # The cameras of a new link are read from the screen.
        assert share(page).partition("#")[2] == fragment
