"""The browser and curl give one answer for one file."""

from playwright.sync_api import expect

from tests.support.browser import choose_file, pane, ready
from tests.support.files import KINDS, REZIPPED, SAMPLES, lookalikes, several_models


def test_sliced_and_whole_uploads_are_one_model(page, server):
    names = [*REZIPPED, "torch-2.4 block", "torch-2.8 block", "exir.save", "aotinductor"]
    for archive in [*(KINDS[name].make() for name in names), (SAMPLES / "writers/torch-2.5.zip").read_bytes()]:
        choose_file(page, server, archive)
        expect(pane(page, "exported")).to_have_attribute("data-state", "ready")
        assert f"/m/{server.upload(archive)}" in page.url


def test_models_of_one_archive_are_offered_in_the_heading(page, server):
    choose_file(page, server, several_models(), "pair.pt2")
    page.get_by_label("Model in this archive").select_option(index=1)
    expect(pane(page, "exported")).to_contain_text("conv2d")
    ready(page)


def test_lookalike_gets_the_same_sentence(page, server):
    for content in lookalikes().values():
        choose_file(page, server, content)
        expect(page.get_by_role("alert")).to_have_text(server.post(content).json()["detail"])
