"""A recording that was measured where it was exported, with dumps from a device: whose time is shown."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import choose_file, open_tab, ready, share, visit
from tests.support.dumps import HOST, dumped, measured

DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def add_dump(server, model_id, name, dump="heavy.etdp"):
    answer = server.http.post(f"/api/models/{model_id}/profiles", files={"file": (name, dumped(dump).read_bytes())})
    return answer.json()["id"]


def drop(page, *names, dump="heavy.etdp"):
    page.evaluate(DROP, [[name, list(dumped(dump).read_bytes())] for name in names])


def assert_shows(page, *titles):
    open_tab(page, "Time")
    expect(page.locator("header.timed h2")).to_have_text([re.compile(f" in {title}$") for title in titles])


def test_chosen_profiles_outlast_a_finding_a_reload_back_and_a_link(page, new_page, server):
    model_id = server.upload(measured("chosen"))
    visit(page, server, model_id)
    drop(page, "warm.etdp", "phone.etdp")
    assert_shows(page, "warm.etdp", "phone.etdp")
    page.get_by_role("tab", name="Findings").click()
    figure = page.locator('[data-key="figure time"]').text_content()
    page.locator('[data-kind="unquantized_weight"]').get_by_role("button").first.click()
    expect(page.get_by_label("Overlay")).to_have_value("size")
    expect(page.locator('[data-key="figure time"]')).to_have_text(figure)
    page.reload()
    assert_shows(page, "warm.etdp", "phone.etdp")
    page.get_by_label("Beside it").select_option(label="nothing")
    assert_shows(page, "warm.etdp")
    page.go_back()
    assert_shows(page, "warm.etdp", "phone.etdp")
    link = share(page)
    add_dump(server, model_id, "another.etdp")
    colleague = new_page()
    colleague.goto(link)
    assert_shows(colleague, "warm.etdp", "phone.etdp")


def test_device_comes_first_for_the_methods_that_it_ran(page, server):
    model_id = server.upload(measured("first"))
    visit(page, server, model_id)
    link = share(page)
    add_dump(server, model_id, "phone.etdp")
    slow = [it for it in server.get(model_id, "/report")["findings"] if it["kind"] == "slow_op"]
    assert {(it["method"], "exporting machine" in it["text"]) for it in slow} == {("loop", True)}
    page.goto("about:blank")
    page.goto(link)
    assert_shows(page, "phone.etdp", HOST)
    page.get_by_label("Overlay").select_option(label="Time (phone.etdp)")
    for method, titles in (("loop", [HOST]), ("forward", ["phone.etdp", HOST])):
        page.get_by_label("Method").select_option(method)
        assert_shows(page, *titles)
        expect(page.get_by_label("Overlay").locator(":checked")).to_have_text(f"Time ({titles[0]})")


def test_slow_op_is_not_the_hosts_once_a_device_has_run_it(server):
    model_id = server.upload(measured("slow"))
    add_dump(server, model_id, "phone.etdp", "both.etdp")
    slow = [it["text"] for it in server.get(model_id, "/report")["findings"] if it["kind"] == "slow_op"]
    assert slow and all("in phone.etdp" in text for text in slow)


def test_method_without_a_run_shows_no_time_until_its_dump_is_dropped(page, server):
    files = {"model.fromnode": measured("methods", "heavy.etdp"), "phone.etdp": dumped("heavy.etdp").read_bytes()}
    choose_file(page, server, [{"name": name, "mimeType": "", "buffer": it} for name, it in files.items()])
    ready(page)
    assert_shows(page, "phone.etdp", HOST)
    page.get_by_label("Method").select_option("loop")
    expect(page.get_by_role("heading", name="The method loop has no profile")).to_be_visible()
    page.get_by_role("tab", name="Findings").click()
    expect(page.locator('[data-key="figure size"]')).to_be_visible()
    expect(page.locator('[data-key="figure time"]')).to_have_count(0)
    drop(page, "both.etdp", dump="both.etdp")
    assert_shows(page, "both.etdp")


@pytest.mark.parametrize("overlay", ["", "overlay=profile:{host}&"])
def test_link_from_before_the_profile_key_shows_what_it_showed(page, server, overlay):
    model_id = server.upload(measured("links"))
    add_dump(server, model_id, "phone.etdp")
    ids = server.get(model_id)["profiles"]
    (host,) = (it for it in ids if "host" in server.get(model_id, f"/profiles/{it}"))
    visit(page, server, model_id, f"{overlay.format(host=host)}tab=profile&leftCamera=1,0,0,erf&v=1")
    assert_shows(page, HOST, "phone.etdp")
    expect(page.locator(".toast")).to_have_count(0)


def test_recordings_own_profile_cannot_be_removed(page, server):
    model_id = server.upload(measured("own"))
    (own,) = server.get(model_id)["profiles"]
    assert server.http.delete(f"/api/models/{model_id}/profiles/{own}").status_code == 422
    visit(page, server, model_id)
    drop(page, "phone.etdp")
    assert_shows(page, "phone.etdp", HOST)
    page.get_by_label("Profile", exact=True).select_option(own)
    page.get_by_role("button", name="Remove B").click()
    assert_shows(page, HOST)
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    assert server.get(model_id)["profiles"] == server.get(model_id)["own_profiles"] == [own]
    page.go_back()
    expect(page.locator(".toast")).to_contain_text("dropped: the profile")
