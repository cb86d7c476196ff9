"""What the Findings tab asks for on its own takes no pane, and a job that was stopped is no finding."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import FROZEN_MODEL, ready, stalled_server, visit
from tests.support.server import wait_for

pytestmark = pytest.mark.usefixtures("server_may_go_away")

STAGES = f"/api/models/{FROZEN_MODEL}/stages"
WATCH_PANES = """() => {
    const panes = [...document.querySelectorAll(".both [data-stage]")];
    const look = () => panes.map(({ dataset }) => `${dataset.stage} ${dataset.state}`).join();
    window.seen = new Set([look()]);
    for (const pane of panes) new MutationObserver(() => seen.add(look())).observe(pane, { attributes: true });
}"""


def test_panes_stay_while_the_program_is_refused_lost_and_taken(page, tmp_path):
    with stalled_server(tmp_path, "--max-queue", 1) as server:
        visit(page, server, FROZEN_MODEL, "tab=numbers")
        page.evaluate(WATCH_PANES)
        server.http.post(f"{STAGES}/memory").raise_for_status()
        wait_for(lambda: server.http.post(f"{STAGES}/passes").status_code == 429)
        page.get_by_role("tab", name="Findings").click()
        completing = page.locator(".completing")
        expect(completing).to_contain_text("The queue already holds")
        page.context.set_offline(True)
        completing.get_by_role("button", name="Retry").click()
        expect(completing).to_contain_text("Lost contact")
        for stage in ("passes", "memory"):
            server.http.post(f"{STAGES}/{stage}/cancel").raise_for_status()
        page.context.set_offline(False)
        expect(completing).to_contain_text("does not answer")
        completing.get_by_role("button", name="Retry").click()
        expect(completing).to_contain_text("More will follow. Program")
        assert page.evaluate("[...seen]") == ["exported ready,edge ready"]


def test_cancelled_stage_is_no_verdict_and_the_findings_go_on(page, stalled):
    for route in ("memory", "memory/cancel"):
        stalled.http.post(f"{STAGES}/{route}").raise_for_status()
    visit(page, stalled, FROZEN_MODEL)
    completing = page.locator(".completing")
    for ask_again in (completing.get_by_role("button", name="Complete the findings").click, page.reload):
        wait_for(lambda: stalled.states(FROZEN_MODEL).get("program", {}).get("status") in ("pending", "running"))
        stalled.http.post(f"{STAGES}/program/cancel").raise_for_status()
        expect(completing).to_contain_text("the program graph was cancelled")
        assert stalled.get(FROZEN_MODEL, "/report")["missing"] == ["program"]
        expect(page.locator(".panel")).not_to_contain_text("Will not run")
        ask_again()
        expect(completing).to_contain_text("More will follow. Program")
    ready(page)
