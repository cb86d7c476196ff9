import subprocess

import pytest

from fromnode.page.modules import ModuleSyntaxError, join_modules

OTHER = "export const one = 1;\nexport async function two() {}\nexport class Three {}\n"


def joined(folder, source, other=OTHER):
    (folder / "sub").mkdir()
    (folder / "sub/main.js").write_text(f"// A first line.\n{source}")
    (folder / "sub/other.js").write_text(other)
    return join_modules(folder, "sub/main.js")


def test_joined_script_runs_and_leaves_words_in_comments_and_strings_alone(tmp_path):
    source = """import {
  one,
  Three,
} from "./other.js";
/*
export default 1;
*/
const two = '; import x from "y";'; // Its own, although the other module has one.
export const all = [one, two, Three.name, (await_ => await_)(4)];
export const lazy = () => import("./other.js");
// The file ends in a comment."""
    script = joined(tmp_path, source)
    printed = subprocess.check_output(["node", "-p", f"{script} entry.all.join(' ')"], text=True)
    assert printed == '1 ; import x from "y"; Three 4\n'
    assert 'import("./sub/other.js")' in script


@pytest.mark.parametrize(
    "source",
    [
        'import other from "./other.js";',
        'import other, { one } from "./other.js";',
        'import * as other from "./other.js";',
        'import "./other.js";',
        'import { one as first } from "./other.js";',
        "import { one } from './other.js';",
        'import { one } from "library";',
        'import { one } from "./other.js" with { type: "json" };',
        'import { four } from "./other.js";',
        'import { one } from "./missing.js";',
        'import { one } from "./main.js";',
        'export { one } from "./other.js";',
        'export * from "./other.js";',
        "const one = 1; export { one };",
        "export default 1;",
        "export let count = 0;",
        "export var count = 0;",
        "export const { a, b } = {};",
        "export function* numbers() {}",
        "  export const indented = 1;",
        "const load = (name) => import(name);",
        "await null;",
    ],
)
def test_syntax_that_joining_would_change_is_refused_by_file_and_line(tmp_path, source):
    with pytest.raises(ModuleSyntaxError, match=r"^sub/main\.js:2: "):
        joined(tmp_path, source)


def test_cycle_is_refused_where_it_closes(tmp_path):
    with pytest.raises(ModuleSyntaxError, match=r"^sub/other\.js:4: importing main\.js makes a cycle"):
        joined(tmp_path, 'import { one } from "./other.js";', OTHER + 'import { all } from "./main.js";')
