"""A .pte, methods, a failed run and backends in the page."""

import functools
import re

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge, to_edge_transform_and_lower
from playwright.sync_api import expect

import fromnode
from fromnode_graphs.read.recording import write_bundle
from tests.support.archives import save
from tests.support.browser import box, choose_file, marked, open_standalone, open_tab, pane, ready, right_pane, visit


class Wave(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table, self.project = torch.nn.Embedding(8, width), torch.nn.Linear(width, width)

    def forward(self, tokens):
        return self.project(self.table(tokens)).erf().relu()


def exported(width, length=3):
    return torch.export.export(Wave(width).eval(), (torch.arange(length),))


def shipping(programs, **config):
    edge = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()])
    return edge.to_executorch(ExecutorchBackendConfig(**config))


@functools.cache
def two_methods():
    """The recording, the .pte, its .ptd and ExecuTorch's own program."""
    with fromnode.record() as run:
        final = shipping({"decode": exported(4), "prefill": exported(4, 7)}, external_constants=True)
    (data,) = map(bytes, final._tensor_data.values())
    return write_bundle(run.bundle()), final.buffer, data, final.executorch_program


def drop(page, server, **files):
    chosen = [{"name": name, "mimeType": "application/zip", "buffer": content} for name, content in files.items()]
    choose_file(page, server, chosen)


def post(server, **files):
    return server.http.post("/api/models", files=[("file", item) for item in files.items()])


def painted(page):
    expect(right_pane(page)).to_have_attribute("data-state", "ready")


def test_files_in_any_order_are_the_model_of_a_whole_upload(page, server):
    recording, pte, data, _ = two_methods()
    for files in ({"a": pte}, {"a": data, "b": recording, "c": pte}):
        whole = post(server, **dict(reversed(files.items())))
        assert whole.is_success, whole.text
        drop(page, server, **files)
        painted(page)
        assert f"/m/{whole.json()['id']}" in page.url


@pytest.mark.parametrize("size", [2**27, pytest.param(5 * 2**30, marks=pytest.mark.large)])
def test_weights_of_a_huge_pte_are_not_sent(page, server, tmp_path, size):
    path, pte = tmp_path / "huge.pte", shipping(exported(1024)).buffer
    with path.open("wb") as file:
        file.write(pte)
        file.truncate(size)
    with page.expect_request(lambda it: it.method == "POST", timeout=300_000) as upload:
        choose_file(page, server, path)
    painted(page)
    assert 0 < int(upload.value.all_headers()["content-length"]) < len(pte) / 50
    expect(page.locator("[data-stage]")).to_have_count(1)
    open_tab(page, "Delegation")
    expect(page.get_by_role("table", name="Kernels").locator("tbody button")).to_have_text(["erf.out", "embedding.out"])


def test_damaged_file_gets_the_servers_sentence_with_its_name(page, server):
    recording, pte, data, _ = two_methods()
    damaged = [pte[:9], pte[:100], pte[:-1], pte[:4] + b"ET99" + pte[8:], b"\xff" * 4 + pte[4:]]
    sets = [*({"bad": it} for it in damaged), {"good": recording, "bad": pte[:100]}, {"good": pte, "bad": data[:60]}]
    for files in sets:
        sentence = post(server, **files).json()["detail"]
        assert sentence.startswith("'bad': This" if len(files) > 1 else "This")
        drop(page, server, **files)
        expect(page.get_by_role("alert")).to_have_text(sentence)


def test_panes_tabs_and_link_follow_the_method(page, server):
    recording, _, _, program = two_methods()
    plans = {plan.name: plan for plan in program.execution_plan}

    def shows(method):
        ready(page)
        expect(page.get_by_label("Method")).to_have_value(method)
        expect(page.locator(".panel header")).to_contain_text(f"{sum(plans[method].non_const_buffer_sizes):,} bytes")
        expect(right_pane(page).locator(".count")).to_have_text(
            f"{len(plans[method].chains[0].instructions)} instructions"
        )
        expect(page.get_by_label("Stage in the left pane").locator("option")).to_have_text(
            ["Exported", "Final", "Program"]
        )

    visit(page, server, server.upload(recording), "tab=memory")
    shows("decode")
    expect(box(page, "program", "0")).to_contain_text(re.compile(r"0 embedding.out.*weight 128 B"))
    page.get_by_label("Method").select_option("prefill")
    shows("prefill")
    expect(pane(page, "exported-2")).to_contain_text("f32[7, 4]")
    page.reload()
    shows("prefill")
    page.go_back()
    shows("decode")


def test_pt2_with_its_pte_opens_on_the_program_or_on_the_refusal(page, server):
    program = exported(4)
    drop(page, server, pte=shipping(program).buffer, pt2=save(program))
    ready(page)
    pane(page, "program").locator(".module .toggle").first.click()
    pane(page, "program").get_by_text("FullyConnected", exact=True).click()
    assert marked(page, "exported", "counterpart") == {"linear"}
    drop(page, server, pte=shipping(exported(8)).buffer, pt2=save(program))
    expect(pane(page, "program").get_by_role("alert")).to_contain_text("This .pte was not made from this .pt2")


class Outside(torch.nn.Module):
    def forward(self, x):
        return x.sin().lgamma().cos()


def test_failed_run_opens_on_its_node_also_in_the_saved_page(page, new_page, server, tmp_path):
    with pytest.raises(Exception, match="lgamma") as raised, fromnode.record() as run:
        to_edge(torch.export.export(Outside(), (torch.ones(2),)))
    choose_file(page, server, write_bundle(run.bundle()))
    for opened in (page, open_standalone(new_page, run.html().encode(), tmp_path)):
        expect(opened.get_by_label("Failure")).to_contain_text(str(raised.value).strip().splitlines()[0])
        expect(right_pane(opened).locator(".picked[data-node]")).to_contain_text("lgamma")
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("node="))
    page.reload()
    ready(page)
    expect(page.locator(".picked[data-node]")).to_have_count(0)


def test_backends_that_were_made_are_compared(page, server):
    model_id = server.with_stage(save(exported(6)), "delegated")
    visit(page, server, model_id, "tab=delegation")
    page.get_by_text("Try another backend").click()
    page.get_by_label("Backend", exact=True).select_option("vulkan")
    page.get_by_label("skip_dim_order").check()
    page.get_by_role("button", name="Show Delegated (Vulkan)").click()
    stage = "vulkan--skip_dim_order-true"
    expect(pane(page, stage)).to_have_attribute("data-state", "ready", timeout=120_000)
    rows = page.get_by_role("table", name="Coverage by backend").locator("tbody tr")
    for index, (made, name) in enumerate({"delegated": "XNNPACK", stage: "Vulkan [skip_dim_order]"}.items()):
        it = server.get(model_id, f"/stages/{made}/graph")["delegation"]
        figures = [it["partitions"], it["delegated"], it["outside"] - it["unpacking"]]
        expect(rows.nth(index).locator("td")).to_have_text([name, *map(str, figures)])
    rows.first.click()
    expect(right_pane(page)).to_have_attribute("data-stage", "delegated")
