"""The manual's nginx block, word for word, seen through a browser under host names that are not loopback's."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import assert_accessible, click, launch, marked, ready
from tests.support.server import Server
from tests.support.team import TOKEN, free_ports, nginx

BLOCK = re.search(r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/server.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright, "--no-proxy-server", "--host-resolver-rules=MAP *.example 127.0.0.1")


@pytest.fixture
def port():
    return free_ports(1)[0]


def proxy(folder, port, server):
    # Only the port differs, since a developer's own fromnode may have the usual one.
    return nginx(folder, port, BLOCK.replace(":8417/", f":{server.port}/"))


def sign_in(page, address):
    page.goto(address)
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


@pytest.mark.parametrize(
    "public",
    ["", pytest.param("http://tools.example:{}/fromnode", marks=pytest.mark.large)],
    ids=["no public URL", "public URL"],
)
def test_main_job_under_two_host_names_and_at_the_printed_address(new_page, tmp_path, port, public):
    with (
        Server(tmp_path / "data", "--public-url", public.format(port), token=TOKEN) as server,
        proxy(tmp_path, port, server),
    ):
        for root in (f"http://tools.example:{port}/fromnode", f"http://second.example:{port}/fromnode", server.url):
            page = new_page()
            sign_in(page, root)
            page.get_by_role("button", name="Conv net").click()
            ready(page)
            click(page, "edge", "aten_convolution_default")
            page.get_by_role("button", name="Share").click()
            link = page.get_by_label("Link to this view").input_value()
            assert link.startswith(f"{public.format(port) or root}/m/")
        page.goto(link)
        colleague = new_page()
        colleague.goto(link)
        ready(colleague)
        assert marked(colleague, "exported", "counterpart") == {"conv2d"}


def test_server_with_no_token_says_what_a_proxy_needs(page, tmp_path, port):
    with Server(tmp_path / "data") as server, proxy(tmp_path, port, server):
        page.goto(f"http://tools.example:{port}/fromnode/")
        expect(page.get_by_role("alert")).to_contain_text("start it with --public-url or --token")
        assert_accessible(page)


def test_proxy_that_drops_the_cookie_is_named_at_sign_in(page, tmp_path, port):
    with Server(tmp_path / "data", token=TOKEN) as server:
        block = f"location / {{ proxy_pass {server.url}/; proxy_hide_header Set-Cookie; }}"
        with nginx(tmp_path, port, block):
            page.goto(f"http://tools.example:{port}/")
            page.get_by_label("Token").fill(TOKEN)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("alert")).to_contain_text("its cookie did not come back")


def test_browser_lets_no_other_site_speak_as_the_page(new_page, server, tmp_path, port):
    before = server.http.get("/api/models").json()
    with nginx(tmp_path, port, "location / { default_type text/html; return 200 other; }"):
        page = new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        send = (
            "url => fetch(url + '/api/models', {headers: {'Fromnode-Page': url}}).then(() => 'read', () => 'refused')"
        )
        assert page.evaluate(send, server.url) == "refused"
        # The browser may still be asking that site for its icon.
        page.close()
    new_page.errors.clear()
    assert server.http.get("/api/models").json() == before
