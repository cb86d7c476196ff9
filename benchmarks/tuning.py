"""Tunes models that others wrote, and checks each result without fromnode: python -m benchmarks.tuning [NAME ...]

It needs timm and ultralytics. PLAIN_PYTHON names an interpreter that has those too, and no fromnode.
"""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fromnode

NAMES = ("dinov2", "whisper", "minilm", "distilgpt2", "smollm2", "resnet18", "mobilenetv3", "yolo11")
PASTED = "import model_tuned\nmodel_tuned.apply()\n"
# With as many threads as the runtime takes by itself, and then with one.
TIMING = """
import importlib.util, statistics, time, torch
from executorch.runtime import Runtime
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
assert not importlib.util.find_spec("fromnode") and not importlib.util.find_spec("fromnode_graphs")
for threads in (0, 1):
    threads and _unsafe_reset_threadpool(1)
    programs = [Runtime.get().load_program(name) for name in ("model.pte", "model.tuned.pte")]
    methods = [it.load_method("forward") for it in programs]
    metas = [methods[0].metadata.input_tensor_meta(at) for at in range(methods[0].metadata.num_inputs())]
    inputs = [torch.randn(it.sizes()) if it.dtype() == 6 else torch.randint(1, 9, it.sizes()) for it in metas]
    old, new = (it.execute(inputs)[0].double() for it in methods)
    times, end = ([], []), time.monotonic() + 4
    while len(times[0]) < 5 or time.monotonic() < end:
        for method, its in zip(methods, times):
            started = time.perf_counter()
            method.execute(inputs)
            its.append(1000 * (time.perf_counter() - started))
    before, after = map(statistics.median, times)
    print(f"{threads or 'all'} threads {before:.1f} -> {after:.1f} ms ({before / after:.2f})", end=", ")
print(f"{10 * torch.log10(old.square().sum() / (old - new).square().sum()):.0f} dB")
"""


def seconds_of(folder: Path, *words: str, plain: bool = False) -> tuple[float, str]:
    hidden = {name: it for name, it in os.environ.items() if not plain or name != "PYTHONPATH"}
    python, started = os.environ["PLAIN_PYTHON"] if plain else sys.executable, time.monotonic()
    options = {"cwd": folder, "env": hidden | {"YOLO_OFFLINE": "true"}, "text": True}
    done = subprocess.run([python, *words], capture_output=True, check=False, **options)  # type: ignore[call-overload]
    assert done.returncode == 0, done.stderr[-3000:]
    return time.monotonic() - started, done.stdout.strip().rpartition("\n")[2]


def tune(name: str, folder: Path) -> None:
    script = Path(shutil.copy(Path(__file__).with_name("public_models.py"), folder / "export.py"))
    own, _ = seconds_of(folder, script.name, name, "plain.pte", plain=True)
    whole, _ = seconds_of(folder, "-m", "fromnode", "tune", "--no-browser", script.name, name, "model.pte")
    report = fromnode.report(folder / "export.fromnode")
    print(f"{name}: {whole:.0f} s, {whole / own:.1f} times the script's {own:.0f} s")
    for tuned in report.tuned or ():
        for it in filter(None, [*(report.trials or ()), tuned.result]):
            print(f"  {it.remedy}: {'kept' if it.kept else 'no'}, {it.why}; {it.ms} ms, memory {it.memory_bytes}")
        print(*(f"  {it[:150]}" for it in tuned.notes), sep="\n")
    if (folder / "model.tuned.pte").exists():
        script.write_text(PASTED + script.read_text())
        seconds_of(folder, script.name, name, "pasted.pte", plain=True)
        is_same = filecmp.cmp(folder / "pasted.pte", folder / "model.tuned.pte", shallow=False)
        print(f"  with the lines pasted, the script writes {'the same bytes' if is_same else 'ANOTHER PROGRAM'}")
        print("  outside fromnode:", seconds_of(folder, "-c", TIMING, plain=True)[1])
    if kept := os.environ.get("KEEP_IN"):
        shutil.copy(folder / "export.fromnode", Path(kept, f"{name}.fromnode"))
    sys.stdout.flush()


if __name__ == "__main__":
    for wanted in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            tune(wanted, Path(scratch))
