"""Whether a program was exported with gradients on. A file does not say, and yet an arena can depend on it.

To choose a convolution's kernel, torch asks whether the batch is below 16, and the answer becomes the bound of a
dynamic batch. Export turns that question off and caches each result. Lowering has gradients on, so it finds those
results only after an export that had them on too. A rebuilt program starts with none, as after `torch.no_grad()`.
"""

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.export._trace import _ignore_backend_decomps
from torch.utils import _pytree as pytree


def trace_with_gradients(program: ExportedProgram) -> None:
    """Leaves in the program's fake mode what an export with gradients on would have cached there."""
    values = [node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")]
    mode = detect_fake_mode(values)
    assert mode and mode.shape_env
    with (
        mode,
        mode.shape_env.ignore_fresh_unbacked_symbols(),
        _ignore_backend_decomps(),
        enable_python_dispatcher(),
        torch.enable_grad(),
    ):
        # The graph may write to its inputs.
        copies = pytree.tree_map_only(torch.Tensor, torch.clone, values)
        torch.fx.Interpreter(program.graph_module).run(*copies, enable_io_processing=False)
