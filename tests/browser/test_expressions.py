"""The source pane marks the selection's expression, and a click on one selects its ops."""

import torch
from playwright.sync_api import expect

from fromnode.page.assets import STATIC
from tests.support.archives import save
from tests.support.awkward import applied
from tests.support.browser import click, marked, pane, ready, settle, share, visit
from tests.support.scripts import ran


def marks(page):
    return "".join(pane(page, "source").locator("mark").all_text_contents())


def test_expression_is_marked_clicked_and_in_the_link(page, server):
    visit(page, server, server.upload(ran("helpers").recording.read_bytes()), "depth=9&source=on")
    click(page, "exported", "erf")
    assert marks(page) == "(x + 1).erf()"
    pane(page, "source").locator('[data-line="13"]').get_by_text("sin").click()
    assert (marked(page, "exported", "picked"), marks(page)) == ({"sin"}, "x.sin()")
    page.goto(share(page))
    page.reload()
    ready(page)
    assert (marked(page, "exported", "picked"), marks(page)) == ({"sin"}, "x.sin()")
    pane(page, "source").locator('[data-line="13"] .line-number').click()
    assert (marked(page, "exported", "picked"), marks(page)) == ({"sin", "add", "erf", "mul"}, "")


def test_panel_shows_the_way_into_a_library_and_says_where_nobody_watched(page, server):
    run = ran("helpers")
    visit(page, server, server.upload(run.recording.read_bytes()), "node=exported:mean&tab=node")
    way = ["x = self.norm(bent(self.stem(x)))", "output = self._norm(x.float()).type_as(x)"]
    expect(page.locator(".way code")).to_have_text(way)
    expect(page.get_by_role("tabpanel")).not_to_contain_text("In or below")
    visit(page, server, server.lowered(run.pte.with_suffix(".pt2").read_bytes()), "node=exported:erf&tab=node")
    expect(page.get_by_role("tabpanel")).to_contain_text("In or below this call")


def test_focus_keeps_a_write_through_a_view(page, server):
    def write(x):
        y = x.sin()
        y[0] = x[1].erf()
        return y.cos(), x.tanh()

    visit(page, server, server.lowered(save(applied(write, torch.ones(2, 2)))), "node=exported:cos&focus=1")
    drawn = set(pane(page, "exported").locator("[data-node]").evaluate_all("all => all.map(e => e.dataset.node)"))
    assert {"erf", "copy_", "sin"} <= drawn and "tanh" not in drawn


def test_expression_of_several_lines_shows_the_start_of_each(page, server):
    visit(page, server, server.upload((STATIC / "examples/minilm.fromnode").read_bytes()), "source=on&tab=findings")
    page.locator(".finding .sentence", has_text="sdpa_attention.py:183").click()
    row = pane(page, "source").locator('[data-line="184"]')
    expect(row.locator("mark").first).to_contain_text("query")
    settle(page)
    gutter = row.locator(".gutter").bounding_box()
    assert row.locator("mark").first.bounding_box()["x"] >= gutter["x"] + gutter["width"]
