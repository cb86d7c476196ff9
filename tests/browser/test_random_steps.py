"""Whatever a user does, the link shows the same, and the selection is in sight in both panes."""

import random

import pytest
from playwright.sync_api import expect

from fromnode.page.assets import STATIC
from tests.support.browser import expand, export, open_standalone, ready, settle, share, switch, visit, what_is_shown

LAPTOP = {"width": 1280, "height": 720}
# For each graph pane, the places of the marked nodes or rows that are in sight.
MARKS = """(query) => [...document.querySelectorAll(".both .pane")].map((pane) => {
    const outer = pane.querySelector(".area").getBoundingClientRect();
    return [...pane.querySelectorAll(query)].flatMap((it) => {
        const { left, right, top, bottom } = it.getBoundingClientRect();
        const [x, y] = [(Math.max(left, outer.left) + Math.min(right, outer.right)) / 2, (top + bottom) / 2];
        return left < outer.right && right > outer.left && outer.top < y && y < outer.bottom ? [[x, y]] : [];
    });
})"""
CHOSEN = """() => ({
    choice: document.querySelector("[role=radio][aria-checked=true]")?.textContent,
    flame: document.querySelector(".flame [aria-pressed=true]")?.textContent,
    sorted: [...document.querySelectorAll("[aria-sort]")].map((it) => it.textContent + it.getAttribute("aria-sort")),
    sizes: [...document.querySelectorAll(".pane")].map((it) => [it.offsetWidth, it.offsetHeight]),
    inThePanel: [...document.querySelectorAll(".panel .picked")].map((it) => it.textContent),
    asText: [...document.querySelectorAll(".both .pane")].map((it) => it.classList.contains("as-text")),
    trail: document.querySelector(".trail").textContent,
})"""
SELECTED = ".picked, .counterpart"


def shown(page):
    """Which nodes beyond the pane's edge are drawn depends on the way there, so only those in sight count."""
    found = what_is_shown(page) | page.evaluate(CHOSEN)
    found["panes"] = [it["stage"] for it in found["panes"]]
    return found | {"marks": [len(it) for it in page.evaluate(MARKS, SELECTED)]}


def steps(page, chance):
    def one_of(query):
        if found := page.locator(query).all():
            chance.choice(found[:12]).click()

    def key(*names):
        page.locator(".panes").focus()
        page.keyboard.press(chance.choice(names))

    def node():
        if places := chance.choice(page.evaluate(MARKS, ".node[data-node] > rect:first-of-type, .row")):
            page.mouse.click(*chance.choice(places))

    def search():
        page.get_by_role("searchbox").fill(chance.choice(["layer 3 attention", "gelu", "layer_norm 5"]))
        page.keyboard.press("Enter")

    def cost():
        page.get_by_role("tab", name="Cost").click()
        one_of("[role=radio]")
        one_of(chance.choice([".flame-head button", "th button", ".flame .bar:not([tabindex='-1'])"]))

    def finding():
        page.get_by_role("tab", name="Findings").click()
        one_of(".finding button")

    def divider():
        chance.choice(page.get_by_role("separator").all()).press(chance.choice(["ArrowLeft", "ArrowDown"]))

    def back():
        if page.evaluate("navigation.currentEntry.index"):
            page.go_back()

    return {
        "node": node,
        "another node": node,
        "walk": lambda: key("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"),
        "line": lambda: key("J", "K"),
        "text": lambda: key("t", "T"),
        "search": search,
        "cost": cost,
        "bar": lambda: one_of(".flame .bar:not([tabindex='-1'])"),
        "tab": lambda: one_of("[role=tab]"),
        "finding": finding,
        "depth": lambda: expand(page, chance.choice(["1", "3", "999"])),
        "switch": lambda: switch(page, chance.choice(["Focus", "All links"])),
        "divider": divider,
        "back": back,
    }


def link_of(page):
    settle(page)
    link = share(page)
    page.keyboard.press("Escape")
    return link


def open_anew(page, link):
    page.goto("about:blank")
    page.goto(link)
    ready(page)
    expect(page.get_by_text("will appear here")).to_have_count(0)
    settle(page)


@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=pytest.mark.large) for it in range(1, 8))])
def test_link_shows_the_same_and_the_selection_is_in_sight(new_page, server, tmp_path, seed):
    page, chance, taken = new_page(viewport=LAPTOP), random.Random(seed), []
    visit(page, server, server.upload((STATIC / "examples/minilm.fromnode").read_bytes()))
    expect(page.locator(".finding.picked")).to_be_visible()
    moves = steps(page, chance)
    for name in chance.sample(list(moves), len(moves)) + chance.choices(list(moves), k=10 * bool(seed)):
        taken.append(name)
        moves[name]()
        ready(page)
        link, ours = link_of(page), shown(page)
        colleague = new_page(viewport=LAPTOP)
        open_anew(colleague, link)
        assert shown(colleague) == ours, (taken, link)
        if not all(ours["marks"]):
            # Only a selection with nothing in a stage may leave its pane without a mark.
            picks = [
                it for it in link.partition("#")[2].split("&") if it.startswith(("node=", "line=", "row=", "module="))
            ]
            open_anew(colleague, f"{link.partition('#')[0]}#{'&'.join([*picks, 'focus=1&leftText=1&rightText=1'])}")
            assert [bool(it) for it in ours["marks"]] == [bool(it) for it in shown(colleague)["marks"]], (taken, link)
        colleague.context.close()
    saved = open_standalone(lambda **it: new_page(viewport=LAPTOP, **it), export(page, "Standalone HTML"), tmp_path)
    assert shown(saved) == shown(page), taken
