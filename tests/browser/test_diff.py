"""Two recordings dropped together."""

import os

import pytest
from playwright.sync_api import expect

from tests.shipping.test_diff import Recipe, build
from tests.support.browser import (
    assert_accessible,
    export,
    marked,
    open_standalone,
    open_tab,
    pane,
    ready,
    share,
    what_is_shown,
)


@pytest.fixture(scope="module")
def builds():
    found = build(Recipe()), build(Recipe(layers=("Block(32, 64)", "Block(32, 128)"), gap=2, last="erf"))
    os.utime(found[0].recording, (1, 1))
    return found


def drop(page, server, builds):
    page.goto(server.url)
    page.locator('input[type="file"]').set_input_files([it.recording for it in builds[::-1]])
    ready(page)


def test_a_change_selects_both_builds_and_its_line_and_has_a_link(page, new_page, server, builds, tmp_path):
    drop(page, server, builds)
    expect(page.get_by_role("row", name="Partitions")).to_have_text("Partitions12+1")
    page.get_by_role("button", name="weight went from float32[64, 32] to float32[128, 32]").click()
    assert (marked(page, "exported", "picked"), marked(page, "second", "picked")) == ({"linear_2"}, {"linear_2"})
    row = pane(page, "source").locator(".row", has_text="hidden = self.up(x)")
    assert "".join(row.locator("mark").all_text_contents()) == "self.up(x)"
    expect(row).to_contain_text("+8.3K")
    assert_accessible(page)
    colleague = new_page()
    colleague.goto(share(page))
    ready(colleague)
    saved = open_standalone(new_page, export(page, "Standalone HTML"), tmp_path)
    for other in (colleague, saved):
        expect(other.locator(".finding.picked")).to_contain_text("layers.1.up")
        assert what_is_shown(other) == what_is_shown(page)


def test_cost_tabs_show_either_build_and_the_two_can_be_swapped(page, server, builds):
    drop(page, server, builds)
    for method, its in (("old: forward", builds[0]), ("new: forward", builds[1])):
        page.get_by_label("Method").select_option(method)
        open_tab(page, "Size")
        expect(page.locator(".panel")).to_contain_text(f"{its.figures['pte_bytes'] / 1024:.1f} KiB")
    page.get_by_role("tab", name="Changes").click()
    page.get_by_role("button", name="Swap old and new").click()
    expect(page.get_by_role("button", name="erf became tanh")).to_be_visible()
