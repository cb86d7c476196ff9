"""The Python API: `fromnode.show` and `fromnode.record`. torch is imported only when one is called."""

import contextlib
import html
import os
import sys
import tempfile
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fromnode.errors import needs_extra
from fromnode.local import Local
from fromnode.output import Kind, kind_for, write_output
from fromnode.page.standalone import LOCAL_FILES, local_files_script, standalone_page
from fromnode.tasks.packed import id_of, pack_model
from fromnode_graphs.errors import BadInputError
from fromnode_graphs.findings.report import make_report
from fromnode_graphs.findings.text import finding_lines, whole_files_text
from fromnode_graphs.read.recording import write_bundle
from fromnode_graphs.schema.answers import Explanation, Report
from fromnode_graphs.schema.diff import Diff
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.schema.profile import Profiles
from fromnode_graphs.scratch import ScratchFolder
from fromnode_graphs.sources.code import Code

if TYPE_CHECKING:
    from fromnode_graphs.capture.recording import Recording

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Trace:
    """Linked stages. As the last value of a notebook cell, it shows itself there."""

    def __init__(self, bundle: Bundle | None, local_files: Mapping[str, str] | None = None) -> None:
        self._bundle = bundle
        self._local_files = local_files or {}

    def bundle(self) -> Bundle:
        """The stages, as the documents that the HTTP API serves."""
        assert self._bundle
        return self._bundle

    def report(self) -> Report:
        """What `fromnode report` says of these stages."""
        bundle = self.bundle()
        return make_report(bundle.graphs, profiles=bundle.profiles or (), measurements=bundle.numbers)

    def html(self, name: str = "Python") -> str:
        """One HTML page that needs no server."""
        return self._page(name)

    def _page(self, name: str, *, is_temporary: bool = False) -> str:
        bundle = self.bundle()
        content, report = pack_model(bundle, None), Trace(bundle).report()
        view = f"tab=numbers&overlay=numbers:{id_of(content.numbers[0])}:0" if content.numbers else ""
        model = content.record("", name).model_copy(update={"created": 0})
        return standalone_page(
            model, content, {"report": report.to_json()}, view, is_temporary and bool(self._local_files)
        )

    def _content(self, kind: Kind, name: str, mark: str = "") -> bytes:
        """`mark` is the last thing in the file."""
        if kind == "page":
            return f"{self.html(name)}{mark and f'<!--{mark}-->'}".encode()
        return write_bundle(self.bundle(), mark)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a page if `path` ends in .html, and otherwise a file that the server and the commands take.

        It replaces only a file of the same kind that fromnode wrote.
        """
        path = Path(path)
        write_output(path, self._content(kind_for(path), path.stem), kind_for(path))
        if self._whole_files():
            print(f"fromnode: {whole_files_text(path.name, self._whole_files())}", file=sys.stderr)
        return path

    def _whole_files(self) -> list[str]:
        return list(self._bundle.sources.files) if self._bundle and self._bundle.sources else []

    def open(self, name: str = "trace") -> Path:
        """Opens the browser on a temporary page, and returns its path."""
        path = Path(tempfile.mkdtemp(prefix="fromnode-"), f"{name}.html")
        texts = {path: self._page(name, is_temporary=True)}
        texts |= {path.with_name(LOCAL_FILES): local_files_script(self._local_files)} if self._local_files else {}
        for file, text in texts.items():
            file.touch(0o600)
            file.write_text(text, encoding="utf-8")
        if not webbrowser.open(path.as_uri()):
            print(f"fromnode found no browser; open {path} in one.", file=sys.stderr)
        return path

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 640px; border: 1px solid #8884"
        return f'<iframe title="fromnode" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'


class Run(Trace):
    """What `record` has seen so far."""

    def __init__(self, recording: "Recording") -> None:
        super().__init__(None)
        self._recording = recording

    def stage(self, title: str, program: Any) -> None:
        """Makes the present state of a program a stage of its own, beside the first and the last."""
        self._recording.name(title, program)

    def bundle(self) -> Bundle:
        self._bundle = self._recording.bundle()
        self._local_files = self._recording.whole_files
        return self._bundle


def _in_notebook() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return hasattr(shell, "kernel")


def _is_a_setting(keyword: str, value: Any) -> bool:
    """Any keyword can name a stage, but a string is never a program, and nor is a dict of plain values."""
    if keyword == "options" and isinstance(value, Mapping):
        return all(isinstance(it, str | int | float | None) for it in value.values())
    return keyword == "recipe" and isinstance(value, str)


def show(*programs: Any, browser: bool | None = None, **named: Any) -> Trace:
    """Shows ExportedPrograms, EdgeProgramManagers or fx GraphModules as stages, earliest first.

    Stages are named by keyword, or by the keys of one dict. An exported program that comes alone is lowered as
    an upload is, and `recipe="delegated"` or the id of another recipe adds that stage. `options` is a dict of
    that recipe's options.
    The browser opens unless this is a notebook; `browser` decides otherwise.
    """
    from fromnode_graphs.capture import objects

    if len(programs) == 1 and isinstance(programs[0], Mapping):
        return show(browser=browser, **programs[0], **named)
    if not programs and not named:
        raise BadInputError(
            "There is nothing to show; pass an ExportedProgram, an EdgeProgramManager or a GraphModule."
        )
    if len(programs) == 1 and all(_is_a_setting(*pair) for pair in named.items()):
        trace = Trace(objects.lowered_bundle(programs[0], named.get("recipe"), named.get("options")))
    else:
        trace = Trace(
            objects.bundle_of([*((objects.default_title(program), program) for program in programs), *named.items()])
        )
    if not _in_notebook() if browser is None else browser:
        trace.open()
    return trace


def compare(first: Any, second: Any = None, *, inputs: str | os.PathLike[str] = "example") -> Trace:
    """Measures a float program against its quantized one, or one program against its own edge graph.

    Each is an ExportedProgram or the path of a .pt2. `inputs` is "example", "random", or an .npz or .safetensors
    file. The figures are in `bundle().numbers[0]`.
    """
    with ScratchFolder() as folder:
        paths = []
        for index, program in enumerate([first] if second is None else [first, second]):
            paths.append(Path(program if isinstance(program, str | os.PathLike) else f"{folder}/program {index + 1}"))
            if not isinstance(program, str | os.PathLike):
                from fromnode_graphs.capture.objects import save_program

                save_program(program, paths[-1])
        with Local(paths).compared(os.fspath(inputs)) as (service, model, numbers):
            stages = model.stages
            graphs = [service.store.stages.graph(model.id, stage.id) for stage in stages]
    return Trace(Bundle(titles={stage.id: stage.title for stage in stages}, graphs=graphs, numbers=[numbers]))


def report(
    *files: str | os.PathLike[str],
    runtime: str | os.PathLike[str] | None = None,
    ticks: str | None = None,
    method: str | None = None,
) -> Report:
    """Whether a program will run, and what to fix first. Its `to_json()` is what `fromnode report --json` prints.

    `runtime` is what your app has: a name such as "portable", "android" or "apple", or a file that lists its kernels.
    An ETDump among the files adds the slow ops; `ticks` and `method` are as for `profile`.
    """
    return Local([*map(Path, files)], ticks=ticks, method=method).report(os.fspath(runtime or ""))


def profile(*files: str | os.PathLike[str], ticks: str | None = None, method: str | None = None) -> Profiles:
    """Where the time of a run went. Its `to_json()` is what `fromnode profile --json` prints.

    One of the files is an ETDump. `ticks` is what its clock counts, and `method` the one that ran, if several fit.
    """
    return Local([*map(Path, files)], ticks=ticks, method=method).profile()


def diff(old: Paths, new: Paths, *, measure: bool = False, ticks: str | None = None, method: str | None = None) -> Diff:
    """What became larger or slower, and why. Its `to_json()` is what `fromnode diff --json` prints.

    Each build is a file, or a list of files that belong together. `measure` times the two .pte files in turns.
    """
    given = [[Path(it) for it in ([one] if isinstance(one, str | os.PathLike) else one)] for one in (old, new)]
    with contextlib.ExitStack() as stack:
        timer = None
        if measure:
            with needs_extra("executorch"):
                from fromnode_graphs.capture.trials.two_files import measuring
            timer = stack.enter_context(measuring(given))
        return Local(given[0], ticks=ticks, method=method).diff(Local(given[1], ticks=ticks, method=method), timer)


def explain(*files: str | os.PathLike[str], text: str = "") -> Explanation:
    """The source lines that an error or a log is about. Its `to_json()` is what `fromnode explain --json` prints.

    That is a log among the files, or else `text`.
    """
    return Local([*map(Path, files)]).explain(lambda: text.encode(errors="replace"))


@contextlib.contextmanager
def record(*, sources: bool = False) -> Iterator[Run]:
    """Watches every export, quantization, pass, partitioner and emission that this thread runs inside the block.

    An exception that leaves the block is kept too. Of the source, it keeps the statements that made ops;
    `sources` adds the whole files that the stack traces name.
    """
    from fromnode_graphs.capture.recording import Recording

    recording = Recording(Code.WHOLE_FILES if sources else Code.STATEMENTS)
    try:
        with recording.recording():
            yield Run(recording)
    except Exception as error:
        # A note is printed after the traceback.
        for finding in recording.failures():
            error.add_note("\n".join(finding_lines(finding, "fromnode: ")))
        raise
