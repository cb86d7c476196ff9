"""Who sees how much of the source, and which of several programs the page is about."""

import shutil
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, choose_file, export, pane, ready, share, visit, what_is_shown
from tests.support.dumps import dumped
from tests.support.project import copy_of_project, planted_in, recorded_project
from tests.support.release import TOKEN, expected, released, released_store
from tests.support.scripts import PRELOAD_THIS, python
from tests.support.server import Server


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Server(released_store(tmp_path_factory.mktemp("team")), "--workers", 1, token=TOKEN) as server:
        yield server


def drop(page, path):
    data = page.evaluate_handle(
        """([name, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], name));
            return data;
        }""",
        [path.name, list(path.read_bytes())],
    )
    page.locator("body").dispatch_event("drop", {"dataTransfer": data})


@pytest.mark.parametrize("headers", [{"Authorization": f"Bearer {TOKEN}"}, {}], ids=["member", "reader"])
def test_released_links_with_whole_paths_show_what_they_showed_and_are_passed_on_without(team, new_page, headers):
    # Only what is near the screen is drawn, and the lists hold nodes that the first page had scrolled past.
    page = new_page(extra_http_headers=headers, viewport={"width": 1440, "height": 1100})
    for link, shown in expected("links").items():
        page.goto("about:blank")
        page.goto(team.url + link)
        ready(page)
        assert what_is_shown(page) == shown, link
        expect(page.locator(".toast")).to_have_count(0)
        page.get_by_role("banner").get_by_role("button", name="Share").click()
        assert "planted" not in page.get_by_label("Link to this view").input_value()
        assert headers or "planted" not in page.content()


def test_page_that_run_opens_shows_whole_files_and_can_be_passed_on(new_page, tmp_path):
    project, opener = copy_of_project(tmp_path), tmp_path / "browser"
    opener.write_text(f"#!{sys.executable} -I\nimport sys; open({str(tmp_path / 'opened')!r}, 'w').write(sys.argv[1])")
    opener.chmod(0o755)
    env = PRELOAD_THIS | {"BROWSER": str(opener), "FROMNODE_NO_BROWSER": "0", "TMPDIR": str(tmp_path)}
    python("-m", "fromnode", "run", "export.py", cwd=project, env=env, check=True)
    page = new_page()
    page.goto((tmp_path / "opened").read_text())
    ready(page)
    expect(pane(page, "source")).to_contain_text("planted-secret-b")
    (folder,) = tmp_path.glob("fromnode-*")
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0, 0]
    assert planted_in((folder / "export.html").read_bytes()) == set()

    new_page.harmless.append("ERR_FILE_NOT_FOUND")
    page.goto(shutil.copy(folder / "export.html", tmp_path / "sent.html").as_uri() + "#line=a.py:14")
    ready(page)
    expect(pane(page, "source")).to_contain_text(").erf()")
    assert "planted" not in page.content()


def test_command_shows_whole_files_and_says_which_has_changed(new_page, tmp_path):
    page = new_page()
    project = shutil.copytree(recorded_project(), tmp_path / "project")
    (project / "users/a.py").write_text("import math\n" + (project / "users/a.py").read_text())
    with Server(tmp_path / "data", "--workers", 1, project / "export.fromnode") as server:
        page.goto(server.process.stdout.readline())
        ready(page)
        expect(pane(page, "source")).to_contain_text("planted-secret-b")
        assert planted_in(export(page, "Standalone HTML")) == set()
        page.get_by_label("Method").select_option("encoder.pte: forward")
        expect(pane(page, "source")).to_contain_text("a.py has changed since it was recorded")
        drop(page, recorded_project() / "users/a.py")
        expect(pane(page, "source")).to_contain_text("planted-secret-a")
        expect(pane(page, "source")).not_to_contain_text("has changed")
        assert_accessible(page)
        page.close()


def test_each_program_has_its_own_stages_and_figures(page, server):
    project = recorded_project()
    visit(page, server, server.upload((project / "export.fromnode").read_bytes()), "tab=size")
    for name, last_op in (("decoder", "atan"), ("encoder", "erf")):
        page.get_by_label("Method").select_option(f"{name}.pte: forward")
        expect(page.get_by_role("tabpanel")).to_contain_text(f"{(project / f'{name}.pte').stat().st_size:,} bytes")
        expect(page.get_by_role("region", name="The right pane")).to_contain_text(last_op)
    page.get_by_role("tab", name="Findings").click()
    page.goto(share(page))
    page.reload()
    expect(page.get_by_label("Method")).to_have_value("encoder.pte: forward")


def test_recording_that_is_dropped_on_an_open_pte_is_paired_or_refused(page, server):
    choose_file(page, server, recorded_project() / "encoder.pte")
    expect(pane(page, "program")).to_have_attribute("data-state", "ready")
    address = page.url.partition("#")[0]
    drop(page, released() / "scalar-a.fromnode")
    expect(page.locator(".toast.error")).to_contain_text("This .pte was not made from this recording")
    assert page.url.partition("#")[0] == address
    drop(page, recorded_project() / "export.fromnode")
    expect(page.get_by_role("heading", level=1)).to_have_text("encoder.pte and export.fromnode")
    ready(page)
    expect(pane(page, "source")).to_contain_text("rows = self.words(x)")
    expect(page.get_by_label("Method")).to_have_count(0)


def test_page_asks_which_method_ran_where_a_dump_fits_several(new_page, tmp_path):
    page = new_page()
    with Server(tmp_path, "--workers", 1) as server:
        choose_file(page, server, [dumped("llama.fromnode"), dumped("llama.etdp")])
        expect(page.locator(".toast")).to_contain_text("Which method ran in llama.etdp?")
        page.locator(".toast").get_by_role("button", name="decode").click()
        expect(page.get_by_role("tabpanel")).to_contain_text("The slowest in decode")
        expect(page.get_by_label("Method", exact=True)).to_have_value("decode")
        assert_accessible(page)
        page.close()
