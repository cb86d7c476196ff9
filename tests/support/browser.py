"""Real Chromium, and the few moves that most tests make in the page."""

import contextlib
import os
import shutil
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.server import Server, frozen_worker

FROZEN_MODEL = "b1be65bb0fa1ad24ddc2ac51"

expect.set_options(timeout=int(os.environ.get("FROMNODE_TEST_WAIT_MS", 30_000)))


def _chromium():
    # The shell has no interface of its own to draw, and takes half the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def launch(playwright, *flags):
    return playwright.chromium.launch(executable_path=_chromium(), args=["--disable-quic", *flags])


def with_back_forward_cache(browser):
    """Another browser, which keeps the pages that it leaves, as a user's does. Playwright turns that off."""
    return browser.browser_type.launch(
        executable_path=_chromium(), args=["--disable-quic"], ignore_default_args=["--disable-back-forward-cache"]
    )


@contextlib.contextmanager
def stalled_server(folder, *flags, **options):
    """A server on the frozen store, whose jobs never end. It costs no import of torch and no lowering."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/store-1.zip") as store:
        store.extractall(folder)
    with Server(folder, "--workers", 1, *flags, **options) as server, frozen_worker(server.process):
        yield server


def right_pane(page):
    return page.get_by_role("region", name="The right pane")


def pane(page, stage):
    return page.locator(f'[data-stage="{stage}"]')


def box(page, stage, node):
    return pane(page, stage).locator(f'[data-node="{node}"]')


def marked(page, stage, mark):
    """The ids of the drawn nodes that bear a mark."""
    settle(page)
    return set(pane(page, stage).locator(f".{mark}[data-node]").evaluate_all("all => all.map(e => e.dataset.node)"))


def settle(page):
    """Waits until the screen shows the view, and the cameras rest."""
    expect(page.locator(".panes[aria-busy]")).to_have_count(0)
    page.evaluate("""async () => {
        const worlds = [...document.querySelectorAll(".canvas svg > g")];
        const look = () => worlds.map((world) => world.getAttribute("transform")).join();
        for (let still = 0, last; still < 3; last = look()) {
            await new Promise(requestAnimationFrame);
            still = look() === last ? still + 1 : 0;
        }
    }""")


def ready(page, seconds=120):
    expect(page.locator('.both [data-state="ready"]')).to_have_count(2, timeout=seconds * 1000)
    expect(page.locator('.source-pane[data-state="drawing"]')).to_have_count(0)
    settle(page)


def visit(page, server, model_id, fragment=""):
    page.goto("about:blank")
    page.goto(f"{server.url}/m/{model_id}#{fragment}")
    ready(page)


def choose_file(page, server, archive, name="model.pt2"):
    page.goto(server.url)
    file = {"name": name, "mimeType": "application/zip", "buffer": archive} if isinstance(archive, bytes) else archive
    page.locator('input[type="file"]').set_input_files(file)


def in_sight(page, stage, locator):
    settle(page)
    inner, outer = locator.bounding_box(), pane(page, stage).locator(".canvas").bounding_box()
    return all(
        outer[at] <= inner[at] + inner[size] / 2 <= outer[at] + outer[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def click(page, stage, node, **options):
    box(page, stage, node).first.locator("text").first.click(**options)
    settle(page)


_UNDER = {"Trials": "Findings", "Lowering": "Changes", "Passes": "Changes", "Between the builds": "Changes"}
_UNDER |= dict.fromkeys(["Time", "Size", "Memory", "Delegation", "Numbers"], "Cost")


def open_tab(page, name):
    """Also one of the choices under a tab, which are left out where there is only one."""
    page.get_by_role("tab", name=_UNDER.get(name, name)).click()
    if page.get_by_role("radiogroup").get_by_role("radio", name=name).count():
        page.get_by_role("radiogroup").get_by_role("radio", name=name).click()


def switch(page, name):
    page.locator("[popovertarget=view-menu]").click()
    page.locator("#view-menu").get_by_role("button", name=name).click()


def expand(page, depth):
    page.locator("[popovertarget=view-menu]").click()
    page.get_by_label("Expand modules").select_option(depth)


def what_is_shown(page):
    """What a link has to bring back, in terms that outlast a change of style."""
    settle(page)
    return page.evaluate("""() => {
        const all = (query, within = document) => [...within.querySelectorAll(query)];
        const names = (query, pane) => all(query, pane).map(({ dataset }) => dataset.node ?? dataset.module).sort();
        const marks = { picked: ".picked", counterparts: ".counterpart", found: ".found", closed: ".module" };
        const sourceFirst = [...all("[data-stage=source]"), ...all("[data-stage]:not([data-stage=source])")];
        const [tab, choice] = all("[role=tab][aria-selected=true], [role=radio][aria-checked=true]");
        const panes = sourceFirst.map((pane) => ({
            stage: pane.dataset.stage,
            ...Object.fromEntries(Object.entries(marks).map(([mark, query]) => [mark, names(query, pane)])),
        }));
        return {
            panes,
            tab: (tab.textContent === "Cost" && choice ? choice : tab).textContent,
            switches: all("[aria-pressed=true]:not(.flame *)").map((button) => button.textContent),
            overlay: all("[aria-label=Overlay]")[0].value,
            search: all("[type=search]")[0].value,
        };
    }""")


def share(page):
    # That of an earlier link would pass for this one's.
    page.locator(".toast").evaluate_all("(all) => all.forEach((toast) => toast.remove())")
    page.get_by_role("button", name="Share").click()
    expect(page.locator(".toast")).to_contain_text("Link copied")
    return page.evaluate("navigator.clipboard.readText()")


def assert_accessible(page):
    page.evaluate((Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js").read_text())
    # Every rule still runs; only the details of what passed are left out.
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
    assert serious == []


def export(page, label):
    page.get_by_role("button", name="Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return Path(download.value.path()).read_bytes()


def open_standalone(new_page, html, folder):
    path = folder / "saved.html"
    path.write_bytes(html)
    page = new_page(offline=True)
    page.goto(path.as_uri())
    ready(page)
    return page
