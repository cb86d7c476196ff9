"""What ExecuTorch makes of a live program, and where fromnode's reading of its file differs. Shares no code with it.

Each exported node is tagged in meta["custom"]; the tag reaches its descendants by another road than from_node does.
"""

import contextlib
import operator
import re
from collections import Counter
from unittest import mock

import executorch.extension.pybindings.portable_lib
import executorch.kernels.quantized  # noqa: F401
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.devtools.backend_debug import get_delegation_info
from executorch.devtools.inspector._inspector_utils import propagate_back_debug_handle
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from torch._higher_order_ops import hints_wrap, wrap

from tests.support.oracle import fx_nodes, outline, served_outline

CONFIGS = [
    {},
    {"_check_ir_validity": False},
    {"_skip_dim_order": True},
    {"_check_ir_validity": False, "_skip_dim_order": True},
]
REGIONS = (wrap.WrapWithSetGradEnabled, wrap.WrapWithAutocast, hints_wrap.HintsWrapper)


class RefusedError(Exception):
    """ExecuTorch does not lower the live program."""


def _first_that_works(build, lower):
    for options in CONFIGS:
        program = build()
        for node_id, node in fx_nodes(program).items():
            node.meta["custom"] = {"origin": node_id}
        try:
            return program, lower(program, compile_config=EdgeCompileConfig(**options)), options
        except Exception as error:  # noqa: BLE001 - ExecuTorch's refusals have no common class.
            refusal = error
    raise RefusedError(str(refusal)[:200])


@contextlib.contextmanager
def _regions_interpreted():
    """torch calls a region's body whole, so its tags are lost. Its interpreter keeps them, but changes handles."""

    def interpreting(call):
        def interpreted(arg):
            return torch.fx.Interpreter(arg).run if isinstance(arg, torch.fx.GraphModule) else arg

        return lambda op, *args, **kwargs: call(op, *map(interpreted, args), **kwargs)

    with contextlib.ExitStack() as stack:
        for kind in REGIONS:
            stack.enter_context(mock.patch.object(kind, "__call__", interpreting(kind.__call__)))
        yield


def _users_line(node):
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [
        (file, int(line))
        for file, line in frames
        if not re.search(r"^<|-packages/(torch|torchao|executorch/exir)/", file)
    ]
    return own[-1] if own else None


def _by_place(described):
    """Loading a file renames some nodes, so each is known by its graph and its place in it."""
    counts, places = Counter(), {}
    for node_id in described:
        body = node_id.rpartition("/")[0]
        places[node_id] = (body, counts[body])
        counts[body] += 1
    return places


def _placed(described):
    places = _by_place(described)
    return {
        places[node_id]: (op, target, [places[node_id[: node_id.rfind("/") + 1] + name] for name in inputs], shapes)
        for node_id, (op, target, inputs, shapes) in described.items()
    }


def _any_size_source(placed):
    """A file names two sizes that are known to be equal by one symbol, so it can be read from either input."""
    sizes = {place for place, node in placed.items() if node[1] == "aten.sym_size.int"}
    return {
        place: place in sizes or (op, target, [used for used in inputs if used not in sizes], shapes)
        for place, (op, target, inputs, shapes) in placed.items()
    }


def _weights(program):
    specs = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    users = iter(range(10**6))
    return {
        node.name: spec.target or (spec.kind.name, next(users) if spec.kind.name == "USER_INPUT" else 0)
        for node, spec in specs
    }


class Live:
    def __init__(self, build):
        self.build = build
        self.program, self.manager, self.options = _first_that_works(build, to_edge)
        self.edge = self.manager.exported_program()
        self.exported = fx_nodes(self.program)
        tagged = self.edge
        if any(isinstance(node.target, REGIONS) for node in self.exported.values()):
            with _regions_interpreted():
                tagged = _first_that_works(build, to_edge)[1].exported_program()
        self.tags = {name: node.meta.get("custom", {}).get("origin") for name, node in fx_nodes(tagged).items()}

    def edge_faults(self, model, counts):
        """Yields a sentence for each difference in ops, links, lines and handles, and counts what it checked."""
        theirs, nodes = outline(self.edge), model.nodes("edge")
        expected, found = _placed(theirs), _placed(served_outline(nodes))
        if expected != found and _any_size_source(expected) == _any_size_source(found):
            counts["programs that read a size from another input"] += 1
        elif expected != found:
            place = next(place for place in [*expected, *found] if expected.get(place) != found.get(place))
            yield f"ops: {found.get(place)} where ExecuTorch has {expected.get(place)}"
            return
        ours = {place: node_id for node_id, place in _by_place(nodes).items()}
        places, origins, live = _by_place(theirs), model.origins(), fx_nodes(self.edge)
        inputs, signature = {key: name for name, key in _weights(self.program).items()}, _weights(self.edge)
        before = model.nodes("exported")
        for name, node in live.items():
            shown, linked = nodes[ours[places[name]]], origins.get(ours[places[name]], set())
            key = signature.get(name)
            key = re.sub(r"parametrizations\.(\w+)\.original\d+$", r"\1", key) if isinstance(key, str) else key
            tag = self.tags[name]
            if node.target is operator.getitem and tag is None:
                tag = self.tags[name[: -len(node.name)] + node.args[0].name]
            if key in inputs:
                right = linked == {inputs[key]}
            elif node.op == "output" or (node.op == "placeholder" and "/" in name):
                right = all(before[origin]["op"] == node.op for origin in linked)
            elif tag is None and node.target is torch.ops.aten.sym_size.int:
                # It has no tag, but is right if its origin reads the very same size.
                right = all(before[origin]["outputs"] == shown["outputs"] for origin in linked)
            else:
                right = linked <= {tag, *self._same_item(node, tag)}
            counts["links"] += len(linked)
            if not right:
                yield f"link: {name} comes from {sorted(linked)}, not {inputs.get(key) or tag}"
            if node.op != "call_function":
                continue
            if "debug_handle" in node.meta and shown.get("debug_handle") != node.meta["debug_handle"]:
                yield f"handle: {name} has {shown.get('debug_handle')}, not {node.meta['debug_handle']}"
            if theirs[name][3]:
                counts["tensor ops"] += 1
                counts["with an origin" if linked else f"no origin: {shown['target']}"] += 1
                if line := _users_line(self.exported.get(tag, node)):
                    given = shown.get("source_line")
                    counts["the file holds a line"] += 1
                    counts["with that line" if given else f"no line: {shown['target']}"] += 1
                    if given and (given["file"], given["line"]) != line:
                        yield f"line: {name} is at {given['file']}:{given['line']}, not {line}"
        yield from self._carried_handle_faults(before)

    def _same_item(self, node, tag):
        """A `getitem` has the tag of the op that it unpacks. It also truly comes from that op's own `getitem`."""
        users = self.exported[tag].users if node.target is operator.getitem and tag in self.exported else ()
        return [tag[: tag.rfind("/") + 1] + it.name for it in users if it.args[1:] == node.args[1:]]

    def _carried_handle_faults(self, before):
        try:
            carried = propagate_back_debug_handle(self.program, id(self.program.graph), self.edge)
        except (AssertionError, KeyError, RuntimeError, ValueError):
            carried = False
        for node in self.program.graph.nodes if carried else ():
            theirs = node.meta.get("debug_handle")
            if node.name in before and (ours := before[node.name].get("debug_handle")) != theirs:
                yield f"handle: exported {node.name} has {ours}, not {theirs}"

    def arenas(self):
        """Changes the edge graph, so it comes last."""
        try:
            return self.manager.to_executorch().executorch_program.execution_plan[0].non_const_buffer_sizes
        except Exception as error:
            raise RefusedError(str(error)[:200]) from error

    def batch_was_limited(self):
        """Whether choosing a convolution's kernel left a guard on a dynamic batch, which depends on torch's caches."""
        mode = torch._guards.detect_fake_mode([node.meta.get("val") for node in self.exported.values()])
        return any(re.fullmatch(r"s\d+ < 16", str(guard.expr)) for guard in mode.shape_env.guards)

    def delegation(self):
        def lower(program, **options):
            return to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], **options)

        info = get_delegation_info(_first_that_works(self.build, lower)[1].exported_program().graph_module)
        return info.num_delegated_subgraphs, info.num_delegated_nodes, info.num_non_delegated_nodes
