import contextlib
import gc
import os
import signal
import sys

import pytest
from playwright.sync_api import sync_playwright

pytest.register_assert_rewrite("tests.support")

import tests.support.sharing  # noqa: E402, F401  (before the other processes start, which inherit its folder)
from tests.support.browser import launch  # noqa: E402
from tests.support.preloading import preloading  # noqa: E402
from tests.support.server import Server  # noqa: E402

# Each file goes whole to the next free process, so these start first and the short ones fill the end.
LONGEST_FIRST = [
    "graphs/test_one_path.py",
    "shipping/test_run.py",
    "graphs/test_awkward.py",
    "graphs/test_files.py",
    "server/test_team.py",
    "browser/test_answers.py",
    "browser/test_laptop.py",
    "browser/test_random_steps.py",
    "fuzz/test_quick.py",
    "browser/test_main_job.py",
    "server/test_recovery.py",
    "browser/test_getting_around.py",
    "project/test_docs.py",
    "graphs/test_stages.py",
    "shipping/test_same_build.py",
    "browser/test_waiting.py",
    "shipping/test_findings.py",
    "differential/test_differential.py",
    "server/test_safety.py",
    "browser/test_sources_and_programs.py",
    "server/test_contract.py",
    "browser/test_numbers.py",
    "browser/test_slicing.py",
    "browser/test_shipped.py",
    "shipping/test_measure.py",
    "browser/test_links_and_export.py",
    "browser/test_awkward_models.py",
    "graphs/test_shortcuts.py",
]


# Chromium renders its own address bar for every context, even headless, which takes a third of a test's CPU time.
OWN_INTERFACE = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI"
# The flag replaces Playwright's, so what that keeps off the network and out of the way is named again.
BACKGROUND = (
    "AimEnabled,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,Translate"
)


def pytest_configure(config):
    # Otherwise a fault of the watcher only ends the recording.
    os.environ["FROMNODE_RAISE"] = "1"
    # Under nohup, the servers that the tests hang up on would inherit its deafness. A handler is not inherited.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)
    if "PRELOADED_HOST" not in os.environ:
        stack = contextlib.ExitStack()
        stack.enter_context(preloading())
        config.add_cleanup(stack.close)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST_FIRST)}
    # What is imported by now stays to the end, and each full collection would walk it again.
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    items.sort(key=lambda item: places.get("/".join(item.path.parts[-2:]), len(places)))


@pytest.fixture(scope="module", autouse=True)
def without_idle_work():
    """It changes no graph, and halves the time of lowering a small program."""
    if "torch" not in sys.modules:
        yield
        return
    from fromnode_graphs.capture.shortcuts import quick_setup

    with quick_setup():
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--workers", 1) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright, f"--disable-features={OWN_INTERFACE},{BACKGROUND}")


@pytest.fixture
def new_page(browser):
    """Opens pages that share nothing, as a colleague's would. An error in any console fails the test."""
    errors, contexts = [], []
    # Chromium logs each 4xx, which tests of bad input ask for.
    harmless = ["status of 4"]

    def note(message):
        if message.type == "error" and not any(words in message.text for words in harmless):
            errors.append(message.text)

    def open_page(**options):
        options = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"} | options
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack))
        return page

    open_page.errors, open_page.harmless = errors, harmless
    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()
