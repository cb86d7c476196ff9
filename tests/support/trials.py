"""Programs that are recorded and tried in this process, as `fromnode run` does after a script."""

import atexit
import functools
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

from fromnode import Trace
from fromnode_graphs.capture.project import Project
from fromnode_graphs.capture.trials.recording import TryingRecording
from fromnode_graphs.capture.trials.runner import Limits, Runner
from fromnode_graphs.sources.code import Code

LIMITS = Limits(seconds=120)


class Net(torch.nn.Module):
    """Holds the given modules and buffers, and runs `body(self, *inputs)`."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            (self.register_buffer if isinstance(part, torch.Tensor) else self.add_module)(name, part)

    def forward(self, *inputs):
        return self.body(self, *inputs)


def lowered(model, *inputs, sizes=None, partitioners=(), xnnpack=False, config=None):
    program = torch.export.export(model.eval(), inputs, dynamic_shapes=sizes and (sizes,))
    options = {"partitioner": [*partitioners, *[XnnpackPartitioner()] * xnnpack]}
    edge = to_edge_transform_and_lower(program, compile_config=EdgeCompileConfig(_check_ir_validity=False), **options)
    return edge.to_executorch(config)


@functools.cache
def runner():
    started = Runner().__enter__()
    atexit.register(started.__exit__)
    return started


def tried(script, limits=LIMITS):
    recording = TryingRecording(Code.STATEMENTS, Project(Path.cwd()), lambda: None)
    with recording.recording():
        script()
    bundle = recording.bundle()
    recording.try_out(bundle, runner(), limits)
    recording.files.remove()
    return Trace(bundle)


def expression(line):
    return line.code[line.column - line.indent : line.end_column - line.indent]


def expressions(finding):
    return [*map(expression, finding.lines)]
