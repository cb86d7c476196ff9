"""The rules of docs/page.md."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from fromnode.page.assets import STATIC, joined_script, joined_styles
from fromnode_graphs.read.archive import GRAPH_ENTRY

ROOT = Path(__file__).parents[2]
WRONG_IMPORTS = {
    "graph/format.js": ("../state/link.js", "noRestrictedImports"),
    "layout/rows.js": ("../ui/dom.js", "noRestrictedImports"),
    "state/link.js": ("../ui/dom.js", "noRestrictedImports"),
    "ui/dom.js": ("../pane/scene.js", "noRestrictedImports"),
    "pane/sketch.js": ("../shell/start.js", "noRestrictedImports"),
    "shell/status.js": ("../features/all.js", "noRestrictedImports"),
    "features/memory/memory.js": ("../source/source.js", "noRestrictedImports"),
    "features/source/source.js": ("../../features/walk/walk.js", "noRestrictedImports"),
    "features/walk/walk.js": ("../../shell/share.js", "noRestrictedImports"),
    "graph/stage.js": ("./tree.js", "noImportCycles"),
}


def test_lint_refuses_cycles_upward_imports_and_imports_between_features(tmp_path):
    shutil.copy(ROOT / "biome.json", tmp_path)
    static = Path(shutil.copytree(STATIC, tmp_path / "frontend/static"))
    for name, (target, _) in WRONG_IMPORTS.items():
        (static / name).write_text(f'import {{ wrong }} from "{target}";\n' + (static / name).read_text())
    command = [ROOT / "node_modules/.bin/biome", "lint", "--reporter=github", "--max-diagnostics=none"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = set(re.findall(r"::error title=\S+/(\w+),file=\S*?frontend/static/(\S+?),line=1,", report))
    assert errors >= {(rule, name) for name, (_, rule) in WRONG_IMPORTS.items()}


def test_every_feature_and_every_style_sheet_is_in_the_page():
    listed = (STATIC / "features/all.js").read_text()
    folders = [path.name for path in (STATIC / "features").iterdir() if path.is_dir()]
    assert sorted(re.findall(r'from "\./([\w-]+)/', listed)) == sorted(folders)
    styles = joined_styles()
    assert [path for path in STATIC.rglob("*.css") if path.read_text() not in styles] == []


def test_no_script_names_a_stage():
    # `passes` and `memory` are also the names of tabs, and `delegated` is a word of a legend.
    named = r'"(?:exported|edge|quantized|inductor|final|second)"|(?:=== |get\(|has\()"(?:passes|memory|delegated)"'
    assert re.findall(named, joined_script("main.js")) == []


def test_vendored_zip_library_is_the_pinned_package():
    package = ROOT / "node_modules/@zip.js/zip.js"
    pinned = json.loads((ROOT / "package.json").read_text())["devDependencies"]["@zip.js/zip.js"]
    assert json.loads((package / "package.json").read_text())["version"] == pinned
    assert (STATIC / "vendor/zip.js").read_bytes() == (package / "dist/zip-core-external.min.js").read_bytes()
    assert (STATIC / "vendor/zip.LICENSE").read_bytes() == (package / "LICENSE").read_bytes()
    assert "ZipReader" not in joined_script("standalone.js")


def test_vendored_syntax_colours_are_the_pinned_package():
    package = ROOT / "node_modules/prismjs"
    pinned = json.loads((ROOT / "package.json").read_text())["devDependencies"]["prismjs"]
    assert json.loads((package / "package.json").read_text())["version"] == pinned
    for part in ("prism-core", "prism-python"):
        assert (STATIC / f"vendor/{part}.js").read_bytes() == (package / f"components/{part}.min.js").read_bytes()
    assert (STATIC / "vendor/prism.LICENSE").read_bytes() == (package / "LICENSE").read_bytes()


def test_page_slices_by_the_servers_pattern():
    written = re.search(r"const GRAPH_ENTRY =\s+/(.*)/;", (STATIC / "shell/upload/slice.js").read_text())[1]
    assert written.replace("\\/", "/") == GRAPH_ENTRY.pattern
