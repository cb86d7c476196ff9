"""A page that waits for a job says what is true."""

import re

import pytest
from playwright.sync_api import expect

from fromnode.page.assets import STATIC
from tests.support.browser import FROZEN_MODEL, pane, ready, right_pane, share, stalled_server, visit
from tests.support.preloading import OWN_IMPORT
from tests.support.server import wait_for

pytestmark = pytest.mark.usefixtures("server_may_go_away")

THE_MODEL = re.compile(rf"/api/models/{FROZEN_MODEL}(\?|$)")
# The Findings tab would ask for a stage of its own after a few seconds.
QUIET = "tab=numbers"


def ask_for(page, stage):
    with page.expect_response(f"**/stages/{stage}"):
        page.get_by_label("Stage in the right pane").select_option(stage)


def waiting_page(page, server):
    visit(page, server, FROZEN_MODEL, QUIET)
    ask_for(page, "memory")
    expect(page.get_by_role("progressbar")).to_be_visible()


def assert_stopped_waiting(page, words):
    expect(right_pane(page).get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_deleted_model_ends_the_wait(page, stalled):
    waiting_page(page, stalled)
    stalled.http.delete(f"/api/models/{FROZEN_MODEL}").raise_for_status()
    assert_stopped_waiting(page, "no such model")


def test_revoked_link_ends_the_wait_and_so_does_a_lost_session(page, new_page, tmp_path):
    with stalled_server(tmp_path, token="secret") as server:
        page.request.post(f"{server.url}/api/session", data={"token": "secret"})
        waiting_page(page, server)
        reader = new_page()
        reader.goto(share(page))
        expect(reader.get_by_role("progressbar", name="Memory plan")).to_be_visible()
        page.get_by_role("button", name="Revoke").click()
        assert_stopped_waiting(reader, "revoked")
        page.context.clear_cookies()
        assert_stopped_waiting(page, "signed out")


def test_dead_server_is_reported_and_the_page_carries_on_when_it_is_back(page, stalled):
    waiting_page(page, stalled)
    stalled.stop(kill=True)
    assert_stopped_waiting(page, "does not answer")
    stalled.start()
    page.get_by_role("button", name="Cancel").click()
    assert_stopped_waiting(page, "cancelled")


def test_request_that_was_taken_just_before_the_server_fell_silent_stays_on_screen(page, stalled):
    visit(page, stalled, FROZEN_MODEL, QUIET)
    page.route(THE_MODEL, lambda route: route.abort())
    ask_for(page, "memory")
    assert_stopped_waiting(page, "does not answer")
    page.unroute_all()
    expect(pane(page, "memory").get_by_role("progressbar")).to_be_visible()


def test_stage_whose_download_was_cut_off_is_fetched_again(page, stalled):
    page.route("**/stages/edge/graph", lambda route: route.abort(), times=1)
    page.goto(f"{stalled.url}/m/{FROZEN_MODEL}")
    pane(page, "edge").get_by_role("button", name="Retry").click()
    ready(page)


def test_late_answer_does_not_overwrite_the_chosen_stage(page, stalled):
    waiting_page(page, stalled)
    held = []
    page.route(THE_MODEL, lambda route: held.append((route, route.fetch())), times=1)
    while not held:
        page.wait_for_timeout(20)
    ask_for(page, "passes")
    expect(pane(page, "passes").get_by_role("button", name="Cancel")).to_be_visible()
    # Nothing runs yet.
    expect(pane(page, "passes").get_by_role("progressbar")).to_have_count(0)
    right_pane(page).evaluate("""(pane) => {
        window.shown = new Set();
        new MutationObserver(() => shown.add(pane.dataset.stage)).observe(pane, { attributes: true });
    }""")
    route, stale = held[0]
    route.fulfill(response=stale)
    for _ in range(2):
        page.wait_for_event("requestfinished")
    assert page.evaluate("[...shown]") == ["passes"]


def test_page_asks_only_to_be_told_of_a_change(page, stalled):
    visit(page, stalled, FROZEN_MODEL, QUIET)
    asked = []
    page.on("request", lambda request: THE_MODEL.search(request.url) and asked.append(request.url))
    ask_for(page, "memory")
    while len(asked) < 3:
        page.wait_for_timeout(20)
    # The first question fetches the revision that the others name.
    assert [bool(re.search(r"\?since=\w+&wait=", url)) for url in asked[:3]] == [False, True, True]
    stalled.http.post(f"/api/models/{FROZEN_MODEL}/stages/memory/cancel").raise_for_status()
    assert_stopped_waiting(page, "cancelled")


def test_pending_job_shows_what_the_server_says_it_waits_for(page, stalled):
    waiting_page(page, stalled)
    ask_for(page, "inductor")
    expect(pane(page, "inductor").locator(".card p")).to_have_text(stalled.states(FROZEN_MODEL)["inductor"]["waiting"])


@pytest.mark.parametrize("cancelled_before", [False, True])
def test_refused_retry_says_so_and_can_be_tried_again(page, tmp_path, cancelled_before):
    # Cancelling ends the frozen worker, and the next one has to stay busy.
    with stalled_server(tmp_path, "--max-queue", 1, env=OWN_IMPORT) as server:
        stages = f"/api/models/{FROZEN_MODEL}/stages"
        for route in ["passes", "passes/cancel"] * cancelled_before:
            server.http.post(f"{stages}/{route}").raise_for_status()
        wait_for(lambda: server.http.post(f"{stages}/memory").is_success)
        visit(page, server, FROZEN_MODEL, QUIET)
        page.get_by_label("Stage in the right pane").select_option("passes")
        retry = page.get_by_role("button", name="Retry")
        with page.expect_response(lambda response: response.status == 429):
            retry.click()
        assert_stopped_waiting(page, "The queue already holds")
        server.http.post(f"{stages}/memory/cancel").raise_for_status()
        retry.click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        wait_for(lambda: server.states(FROZEN_MODEL).get("passes", {}).get("status") in ("pending", "running"))


def test_measurement_shows_progress_outlasts_a_reload_and_is_cancelled(page, stalled):
    visit(page, stalled, FROZEN_MODEL, "tab=numbers")
    panel = page.locator(".panel")
    for file, outcome in (("conv_net", "do not hold this model's graphs"), ("cond", "Cancel")):
        page.get_by_label("The .pt2 file").set_input_files(STATIC / f"examples/{file}.pt2")
        page.get_by_role("button", name="Send the weights").click()
        expect(panel).to_contain_text(outcome)
    page.reload()
    expect(panel.get_by_role("progressbar")).to_be_visible()
    panel.get_by_role("button", name="Cancel").click()
    expect(panel).to_contain_text("cancelled")
    expect(page.get_by_role("button", name="Send the weights")).to_be_visible()
