"""Writes an AOTInductor package with and without its exported program. Needs a C++ compiler, and takes a minute."""

import tempfile
import zipfile
from pathlib import Path

import torch
from torch.export.pt2_archive._package import package_pt2

if __name__ == "__main__":
    program = torch.export.export(torch.nn.SiLU(), (torch.ones(2, 4),))
    compiled = torch._inductor.aot_compile(
        program.module(), (torch.ones(2, 4),), options={"aot_inductor.package": True}
    )
    target = Path(__file__).parent / "packages/aotinductor.zip"
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, programs in (("with_graph.pt2", {"model": program}), ("without_graph.pt2", None)):
            package_pt2(f"{folder}/{name}", exported_programs=programs, aoti_files={"model": compiled})
            with zipfile.ZipFile(f"{folder}/{name}") as whole, zipfile.ZipFile(f"{folder}/small", "w") as small:
                for entry in whole.namelist():
                    # The compiled code is large, names local paths, and is never read: only its names are kept.
                    content = b"" if "/aotinductor/" in entry else whole.read(entry)
                    small.writestr(
                        entry, content.replace(str(Path(torch.__file__).parents[1]).encode(), b"site-packages")
                    )
            bundle.write(f"{folder}/small", name)
