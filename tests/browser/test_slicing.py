"""The browser and curl give one answer for one file."""

import contextlib
import io
import zipfile

import pytest
import torch
from executorch.devtools import generate_etrecord
from executorch.exir import to_edge
from playwright.sync_api import expect

from fromnode.page.assets import STATIC
from tests.support.archives import entries_of, program_of, sample, zipped
from tests.support.browser import FROZEN_MODEL, choose_file, open_tab, pane, ready
from tests.support.files import KINDS, REZIPPED, SAMPLES, lookalikes, several_models


def test_sliced_and_whole_uploads_are_one_model(server_may_go_away, page, stalled):
    names = [*REZIPPED, "torch-2.4 block", "torch-2.8 block", "exir.save", "aotinductor"]
    for archive in [*(KINDS[name].make() for name in names), (SAMPLES / "writers/torch-2.5.zip").read_bytes()]:
        choose_file(page, stalled, archive)
        expect(pane(page, "exported")).to_have_attribute("data-state", "ready")
        assert f"/m/{stalled.upload(archive)}" in page.url


def test_further_programs_of_an_etrecord_are_sliced_as_the_server_reads_them(server_may_go_away, page, stalled):
    saved, edge = io.BytesIO(), to_edge(program_of("no_ops"))
    extra = {"before": program_of("tied")}
    generate_etrecord(saved, edge, to_edge(program_of("no_ops")).to_executorch(), extra_recorded_export_modules=extra)
    record = saved.getvalue()
    in_folder = zipped({f"folder/{name}": content for name, content in entries_of(record).items()})
    for archive, choices in ((record, 2), (zipped({"record.zip": record}), 2), (in_folder, 0)):
        choose_file(page, stalled, archive)
        expect(page.locator('[data-state="ready"]').first).to_be_visible()
        expect(page.get_by_label("Model in this archive").locator("option")).to_have_count(choices)
        assert f"/m/{stalled.upload(archive)}" in page.url
    open_tab(page, "Numbers")
    expect(page.get_by_text("Your own numbers")).to_be_visible()
    expect(page.get_by_text("Measure accuracy")).to_have_count(0)


COUNT_BYTES_READ = """
window.bytesRead = 0;
for (const name of ["arrayBuffer", "bytes", "stream", "text"]) {
    const read = Blob.prototype[name];
    Blob.prototype[name] = function () {
        window.bytesRead += this.size;
        return read.call(this);
    };
}
"""


def add_hole(archive, name, size):
    """An entry of zeros that takes no room on the disk."""
    archive.writestr(name, b"")
    entry = archive.getinfo(name)
    entry.file_size = entry.compress_size = size
    archive.start_dir = archive.fp.seek(size, 1)


@pytest.mark.parametrize("nested", [False, True])
def test_only_the_directory_and_the_graph_of_a_huge_file_are_read(page, stalled, tmp_path, nested):
    path = tmp_path / "huge.pt2"
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as outer:
        add_hole(outer, "inner.pt2" if nested else "empty", 0)
        start = file.tell()
        with zipfile.ZipFile(file, "w") if nested else contextlib.nullcontext(outer) as archive:
            add_hole(archive, "archive/data/weights/weight_9", 5 * 2**30)
            for name, content in entries_of((STATIC / "examples/cond.pt2").read_bytes()).items():
                archive.writestr(name, content)
        if nested:
            outer.filelist[0].file_size = outer.filelist[0].compress_size = file.tell() - start
            outer.start_dir = file.tell()
    page.add_init_script(COUNT_BYTES_READ)
    choose_file(page, stalled, path)
    ready(page)
    assert f"/m/{FROZEN_MODEL}" in page.url
    assert 0 < page.evaluate("bytesRead") < 2**20


def test_models_of_one_archive_are_offered_in_the_heading(page, server):
    choose_file(page, server, several_models(), "pair.pt2")
    page.get_by_label("Model in this archive").select_option(index=1)
    expect(pane(page, "exported")).to_contain_text("conv2d")
    ready(page)


def test_lookalike_gets_the_same_sentence(page, server):
    for content in lookalikes().values():
        choose_file(page, server, content)
        expect(page.get_by_role("alert")).to_have_text(server.post(content).json()["detail"])


def test_file_with_a_name_of_eight_letters_opens(server_may_go_away, page, stalled, tmp_path):
    # Its first directory record is as long as zip64's end record and locator together.
    path = tmp_path / "resnet18.pt2"
    torch.export.save(program_of("conv"), path)
    choose_file(page, stalled, path)
    expect(pane(page, "exported")).to_have_attribute("data-state", "ready")
    assert f"/m/{stalled.upload(path.read_bytes())}" in page.url


def test_file_that_only_the_server_can_read_is_neither_called_damaged_nor_sent(page, stalled):
    archive = bytearray(zipped(entries_of(sample("conv"))))
    # The number of the disk, which Python ignores.
    archive[-18] = 1
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    choose_file(page, stalled, bytes(archive))
    expect(page.get_by_role("alert")).to_contain_text("nothing was sent; open it with 'fromnode FILE'")
    assert (sent, stalled.post(bytes(archive)).status_code) == ([], 201)
