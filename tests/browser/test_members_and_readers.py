"""What a member and a link's reader can do on a server with a token, and what each is told."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support import large
from tests.support.archives import sample, variant_of
from tests.support.browser import FROZEN_MODEL, ready, right_pane, share, stalled_server, with_back_forward_cache
from tests.support.server import wait_for
from tests.support.team import TOKEN


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with stalled_server(tmp_path_factory.mktemp("data"), token=TOKEN) as server:
        yield server


def link_to(team, model_id):
    return f"{team.url}/{team.http.post(f'/api/models/{model_id}/share').json()['url']}"


def sign_in(page):
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()


def test_reader_is_told_so_and_a_member_keeps_every_control_behind_the_same_link(team, page):
    model_id = team.upload(variant_of(sample("conv"), "cancelled"))
    team.http.post(f"/api/models/{model_id}/stages/edge/cancel")
    page.goto(link_to(team, model_id))
    expect(right_pane(page)).to_contain_text("only its sender can")
    page.locator("body").dispatch_event("drop", {"dataTransfer": dropping(page, "ms.csv")})
    expect(page.locator(".toast.error")).not_to_contain_text("Bearer")
    expect(page.locator(".toast.error").get_by_label("Token")).to_be_focused()
    page.get_by_role("button", name="Read-only").click()
    sign_in(page)
    page.get_by_role("button", name="Retry").click()
    expect(right_pane(page)).to_contain_text("Making the edge graph")
    expect(page.get_by_role("button", name="Read-only")).to_have_count(0)


def dropping(page, name):
    return page.evaluate_handle(
        "name => { const data = new DataTransfer(); data.items.add(new File(['node,ms'], name)); return data }", name
    )


def test_dead_link_is_not_copied(team, page):
    page.goto(link_to(team, FROZEN_MODEL))
    ready(page)
    team.http.delete(f"/api/models/{FROZEN_MODEL}/share")
    page.get_by_role("button", name="Share").click()
    expect(page.locator(".toast")).to_contain_text("This link was revoked")


def test_revoked_link_invites_no_drop_and_an_ended_session_gets_a_form(team, page):
    page.goto(f"{team.url}/m/{'0' * 40}")
    expect(page.get_by_role("heading", name="This link opens nothing")).to_be_visible()
    expect(page.locator('input[type="file"]')).to_have_count(0)
    page.goto(team.url)
    sign_in(page)
    example = page.get_by_role("button", name="Control flow")
    example.wait_for()
    page.context.clear_cookies()
    example.click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_list_shows_what_is_shared_revokes_it_and_signs_out(team, page):
    model_id = team.upload(variant_of(sample("conv"), "listed"), "listed.pt2")
    link = link_to(team, model_id)
    page.goto(team.url)
    sign_in(page)
    row = page.get_by_role("listitem").filter(has_text="listed.pt2")
    expect(row).to_contain_text("shared")
    row.get_by_role("button", name="Revoke").click()
    row.get_by_role("button", name="Revoke").click()
    expect(row.get_by_role("link")).to_be_visible()
    expect(row).not_to_contain_text("shared")
    assert team.http.get(link.replace("/m/", "/api/models/")).status_code == 404
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_double_click_on_delete_asks_once_and_deletes_once(team, page):
    model_id = team.upload(variant_of(sample("conv"), "doomed"), "doomed.pt2")
    page.goto(team.url)
    sign_in(page)
    row = page.get_by_role("listitem").filter(has_text="doomed.pt2")
    row.get_by_role("button", name="Delete").dblclick()
    expect(row).to_contain_text("Links to it will stop working")
    assert team.get(model_id)
    row.get_by_role("button", name="Delete").dblclick()
    expect(row).to_have_count(0)
    expect(page.locator(".toast")).to_have_count(0)


@pytest.mark.parametrize("kept_in_memory", [False, True])
def test_list_says_after_back_that_a_model_was_shared(team, browser, kept_in_memory):
    name = f"back-{kept_in_memory}.fromnode"
    team.upload(large.recorded(large.recording(2, 3, name)), name)
    with contextlib.ExitStack() as stack:
        if kept_in_memory:
            browser = stack.enter_context(with_back_forward_cache(browser))
        page = stack.enter_context(browser.new_context(permissions=["clipboard-read", "clipboard-write"])).new_page()
        page.goto(team.url)
        sign_in(page)
        page.get_by_role("link", name=name).click()
        ready(page)
        share(page)
        page.evaluate("setTimeout(() => history.back(), 50)")
        # Playwright's locators lose a page that comes back from memory.
        session = page.context.new_cdp_session(page)
        row = f"[...document.querySelectorAll('.recent li')].find((it) => it.textContent.includes('{name}'))"
        look = {"expression": f"{row}?.textContent.includes('shared')"}
        wait_for(lambda: session.send("Runtime.evaluate", look)["result"].get("value"), 30)
