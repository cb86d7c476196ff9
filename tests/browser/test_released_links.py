"""Links that the first release's Share button wrote for tests/samples/store-1.zip, with what its page showed."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import FROZEN_MODEL, settle, share, visit, what_is_shown
from tests.support.files import SAMPLES

CAMERAS = re.compile(r"&\w+Camera=[^&]*")


def test_released_links_show_what_they_showed(page, stalled):
    links = json.loads((SAMPLES / "view-links-1.json").read_text())
    assert len(links) >= 5
    for fragment, shown in links.items():
        visit(page, stalled, FROZEN_MODEL, fragment)
        assert what_is_shown(page) == shown, fragment
        expect(page.locator(".toast")).to_have_count(0)
        assert CAMERAS.sub("", share(page).partition("#")[2]) == CAMERAS.sub("", fragment)
        # The cameras of a new link are read from the screen. With nothing selected, they are measured as they were.
        for _ in ("the note", "any search", "the selection"):
            page.keyboard.press("Escape")
        settle(page)
        assert CAMERAS.findall(share(page)) == CAMERAS.findall(fragment)
