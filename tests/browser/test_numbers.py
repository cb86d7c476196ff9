import re

import torch
from playwright.sync_api import expect

import fromnode
from fromnode_graphs.read.recording import write_bundle
from fromnode_graphs.schema.numbers import Numbers
from tests.support.archives import sample, save
from tests.support.awkward import applied
from tests.support.browser import (
    assert_accessible,
    box,
    choose_file,
    click,
    export,
    marked,
    open_standalone,
    open_tab,
    ready,
    share,
    visit,
)
from tests.support.programs import then
from tests.support.quantizing import files, with_damaged_scale
from tests.support.tables import profile


def as_files(*archives):
    return [{"name": f"{index}.pt2", "mimeType": "application/zip", "buffer": it} for index, it in enumerate(archives)]


def drop_two(page, server, *archives):
    page.goto(server.url)
    page.locator('input[type="file"]').set_input_files(as_files(*archives))


def copies(page, new_page, tmp_path):
    """The page, the same view by link, and the same view as a file."""
    colleague = new_page()
    colleague.goto(share(page))
    ready(colleague)
    return page, colleague, open_standalone(new_page, export(page, "Standalone HTML"), tmp_path)


def test_from_a_wrong_quantized_model_to_its_source_line(page, new_page, server, tmp_path):
    archives = files()[0], with_damaged_scale(files()[1], "conv2d_1", 1)
    drop_two(page, server, *archives)
    ready(page)
    click(page, "exported", "batch_norm")
    expect(page.locator(".panel")).to_contain_text("Folded into the weights of conv2d_1")
    open_tab(page, "Numbers")
    page.get_by_label("Both .pt2 files").set_input_files(as_files(*archives))
    page.get_by_role("button", name="Send the weights").click()
    page.get_by_role("button", name="First large drop").click(timeout=120_000)
    for copy in copies(page, new_page, tmp_path):
        assert marked(copy, "quantized", "picked") == {"conv2d_1"}
        expect(box(copy, "quantized", "conv2d_1").locator(".badge.tone-red")).to_contain_text("dB")
        expect(copy.locator(".panel dd")).to_contain_text(
            [re.compile(r"0.pt2weights \w{16}1.pt2weights \w{16}"), "the archive's own examples", re.compile(r"20\d\d")]
        )
        expect(copy.get_by_role("img", name="SQNR in program order")).to_be_visible()
    page.get_by_label("Or your own").set_input_files({"name": "x.npz", "mimeType": "application/zip", "buffer": b"PK"})
    page.get_by_role("button", name="Send the weights").click()
    expect(page.get_by_text("The inputs cannot be read")).to_be_in_viewport(timeout=120_000)


def test_memory_plan_leads_to_nodes(page, new_page, server, planted, tmp_path):
    visit(page, server, server.lowered(planted), "tab=memory")
    page.get_by_role("button", name="Plan the memory").click()
    page.locator('[data-tensor="aten_erf_default"]').click(timeout=120_000)
    for copy in copies(page, new_page, tmp_path):
        assert marked(copy, "exported", "counterpart") == {"erf"}
        expect(copy.get_by_role("table", name="Alive at the peak")).to_contain_text("programs.py:")


def test_own_numbers_follow_the_links_and_are_summed(page, new_page, server, planted, tmp_path):
    visit(page, server, server.lowered(planted), "tab=numbers")
    table = b"node;ms\naten_addmm_default;1,5\naten_permute_copy_default;0,5\naten_erf_default;4\n<i>gone;9\n"
    page.get_by_label("A CSV or JSON").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": table})
    expect(page.locator(".panel h2")).to_have_text("t.csv")
    for copy in copies(page, new_page, tmp_path):
        expect(box(copy, "exported", "linear").locator(".badge")).to_have_text("2")
        by_module = ["(top level)", "4", "67%", "first", "2", "33%"]
        expect(copy.get_by_role("table", name="By module").locator("td")).to_have_text(by_module)
        expect(copy.get_by_role("table", name="By source line").locator("td")).to_contain_text(["programs.py", "6"])
        expect(copy.locator(".panel details")).to_have_text("1 row matched no nodeRow 5: <i>gone, 9")


def test_table_goes_to_the_stage_on_screen(page, stalled):
    visit(page, stalled, stalled.upload(profile("etrecord.bin")), "tab=numbers&left=edge&right=exported")
    table = {"name": "both.csv", "mimeType": "text/csv", "buffer": b"node,ms\nx,1\n"}
    page.get_by_label("A CSV or JSON").set_input_files(table)
    expect(page.get_by_role("button", name="Edge 1 row", pressed=True)).to_be_visible()
    page.get_by_role("button", name="Remove these numbers").click()
    expect(page.get_by_text("Read as")).to_have_count(0)


def test_table_is_asked_about_and_its_reading_changes_with_one_click(page, stalled):
    model_id = stalled.upload(profile("etrecord.bin"))
    visit(page, stalled, model_id, "tab=numbers")
    table = b"<i>op;layer;ms\nrelu;linear;1,125\nrelu;relu;inf\nx;x;2\n"
    page.get_by_label("A CSV or JSON").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": table})
    page.get_by_role("group", name="Question").get_by_role("button", name="layer 3 nodes").click()
    page.get_by_role("group", name="Question").get_by_role("button", name="Comma 1.125").click()
    expect(box(page, "exported", "linear").locator(".badge")).to_have_text("1.125")
    expect(page.get_by_role("group", name="Question")).to_be_hidden()
    expect(page.get_by_role("table", name="First rows").locator("tr").nth(1)).to_have_text("linear1,1251.125")
    expect(page.locator(".panel details").first).to_have_text(re.compile("1 cell left out.*Row 3: inf"))
    assert_accessible(page)
    page.get_by_role("button", name="Comma 1.125", pressed=True).wait_for()
    page.get_by_role("button", name="Point 1125").click()
    expect(box(page, "exported", "linear").locator(".badge")).to_have_text("1,125")
    page.get_by_role("button", name="<i>op 2 nodes").click()
    expect(box(page, "exported", "relu").locator(".badge")).to_have_text("1,125")
    page.get_by_role("button", name="Edge 1 row").click()
    expect(page.locator(".panel")).to_contain_text("2 rows matched no node")
    assert len(stalled.get(model_id)["numbers"]) == 1
    page.reload()
    expect(page.locator(".panel dd")).to_have_text(["<i>op", "ms", "Edge", "Point", "Row 1"])
    expect(page.locator(".panel")).to_contain_text("To change these, add the file again.")


def test_two_exports_are_matched_and_never_called_provenance(page, new_page, stalled, tmp_path):
    drop_two(page, stalled, sample("llama"), sample("conv"))
    expect(page.get_by_role("alert")).to_contain_text("unrelated")
    drop_two(page, stalled, save(then(torch.sin)), save(then(lambda x: x.relu().sin())))
    ready(page)
    for copy in copies(page, new_page, tmp_path):
        expect(copy.locator(".panel h2")).to_have_text("1 change")
        expect(box(copy, "second", "relu").locator(".badge")).to_have_text("added")
    page.get_by_role("tab", name="Node").click()
    click(page, "second", "sin")
    expect(page.locator(".panel")).to_contain_text("Match in Exported (old)")
    expect(page.locator(".panel")).not_to_contain_text(re.compile("came from|provenance", re.IGNORECASE))


def test_other_checkpoint_is_told_that_the_report_is_not_its_own(page, server):
    program = then(torch.atan)
    first = save(program)
    model_id = server.lowered(first, "monday.pt2")
    answer = server.http.post(f"/api/models/{model_id}/accuracy", files={"files": ("monday.pt2", first)})
    program.state_dict["proj.bias"].data += 1
    choose_file(page, server, save(program), "tuesday.pt2")
    expect(page.locator(".toast")).to_contain_text("The graph of tuesday.pt2 was already here, as monday.pt2.")
    open_tab(page, "Numbers")
    (file,) = answer.json()["numbers"]["files"]
    expect(page.locator(".panel dd").first).to_have_text(f"monday.pt2weights {file['fingerprint']}")
    expect(page.locator(".panel p.caution")).to_contain_text("not to whichever file you dropped last")

    older = fromnode.show(program, browser=False).bundle()
    older.numbers = [Numbers(**answer.json()["numbers"] | {"files": None, "inputs": None, "measured": None})]
    visit(page, server, server.upload(write_bundle(older)), "tab=numbers")
    expect(page.locator(".panel dd")).to_have_text(["unknown", "the archive's own examples", "unknown"])
    expect(page.get_by_text("Measure accuracy")).to_have_count(0)


def test_other_wiring_is_told_in_words(page, server):
    def export_of(last):
        return save(applied(lambda x: last(x, x.sin(), x.cos()), torch.ones(2)))

    first = export_of(lambda x, sin, cos: (sin - cos) + x)
    drop_two(page, server, first, export_of(lambda x, sin, cos: (cos - sin) + sin))
    rows = page.get_by_role("list", name="Changes").get_by_role("listitem")
    expect(rows).to_contain_text(["self went from sin to cos; other went from cos to sin", "from args_0 to sin"])
