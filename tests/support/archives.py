"""Makes and alters archives, with the standard library's zip reader rather than fromnode's."""

import functools
import io
import json
import zipfile

from tests.support.sharing import once_per_run


def save(program):
    import torch

    buffer = io.BytesIO()
    torch.export.save(program, buffer)
    return buffer.getvalue()


@functools.cache
def program_of(name):
    import torch

    from tests.support.programs import PROGRAMS

    torch.manual_seed(0)
    return PROGRAMS[name]()


@once_per_run
def sample(name):
    return save(program_of(name))


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def entries_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def graph_json(archive):
    return next(content for name, content in entries_of(archive).items() if name.endswith("models/model.json"))


def edited(archive, change):
    """The archive, with `change` applied in place to its program's JSON."""
    entries = entries_of(archive)
    name = next(name for name in entries if name.endswith("models/model.json"))
    program = json.loads(entries[name])
    change(program)
    return zipped(entries | {name: json.dumps(program)})


def nodes_of(program):
    return program["graph_module"]["graph"]["nodes"]


def variant_of(archive, tag):
    """The same graph under another model id."""
    return edited(archive, lambda program: program.update(torch_version=f"2.13.0+{tag}"))


def unlowerable():
    return edited(
        sample("conv"), lambda program: nodes_of(program)[0].update(target="torch.ops.aten.from_file.default")
    )
