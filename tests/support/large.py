"""Large and swelling inputs, written as text so that making them takes neither torch nor much memory."""

import io
import json
import zipfile

from tests.support.archives import zipped

_HEAD = '{"schema_version":{"major":8,"minor":20},"range_constraints":{},"graph_module":{"module_call_graph":[],'
_SIGNATURE = '"signature":{"input_specs":[],"output_specs":[]},'
_SIZES = [{"as_int": size} for size in (1, 32, 128)]
_TENSOR = json.dumps(
    {"dtype": 7, "sizes": _SIZES, "strides": _SIZES, "requires_grad": False, "device": {"type": "cpu"}}
    | {"storage_offset": {"as_int": 0}, "layout": 7}
)
BARE_NODE = '{"target":"a.b","inputs":[],"outputs":[],"metadata":{}}'


def program(nodes, tensors=(), tag=""):
    values = ",".join(f'"{name}":{_TENSOR}' for name in tensors)
    graph = '"inputs":[{"as_tensor":{"name":"n0"}}],"outputs":[],"sym_int_values":{},"sym_bool_values":{},'
    graph += f'"tensor_values":{{{values}}},"nodes":[{",".join(nodes)}]'
    return f'{_HEAD}{_SIGNATURE}"graph":{{{graph}}}}},"torch_version":"{tag}"}}'


def archive_of(*texts):
    return zipped({f"models/m{at}.json": text for at, text in enumerate(texts)})


def chain(count, node_bytes=0, tag=""):
    """`count` ops, each on the one before. Padded to 1,650 bytes, each has the size and the shape of a Llama's."""

    def node(at, padding):
        used = {"name": "self", "arg": {"as_tensor": {"name": f"n{at}"}}, "kind": 1}
        trace = f'File "model.py", line {at % 50}, in forward\n    x = x + x{padding}'
        return json.dumps(
            {"target": "torch.ops.aten.add.Tensor", "inputs": [used, used | {"name": "other"}]}
            | {"outputs": [{"as_tensor": {"name": f"n{at + 1}"}}], "metadata": {"stack_trace": trace}}
        )

    padding = " " * (node_bytes - len(node(count, "")) - len(_TENSOR) - 12)
    return program((node(at, padding) for at in range(count)), (f"n{at}" for at in range(count + 1)), tag)


def one_op_with_results(count):
    """Two bytes for each node that the reader makes."""
    return program([BARE_NODE.replace('"outputs":[]', f'"outputs":[{{"as_ints":[{",".join("1" * count)}]}}]')])


def recording(stages, count, tag=""):
    """Stages `s0`, `s1` and so on, each a chain of nodes that are linked one to one to the stage before."""

    def node(at):
        used = [f"n{at - 1}"] if at else []
        facts = {"id": f"n{at}", "name": f"n{at}", "op": "call_function", "target": "aten.add.Tensor", "inputs": used}
        place = {"module": f"model.layers.{at // 70}.self_attn", "values": [], "sources": []}
        return facts | place | {"args": [[name, f"%n{at - 1}"] for name in ("self", "other") if at]}

    nodes = json.dumps([node(at) for at in range(count)], separators=(",", ":"))
    links = ",".join(f'{{"node":"n{at}","origin":"n{at}","evidence":"observed"}}' for at in range(count))
    tables = '"values":[],"modules":[],"frames":[],"stacks":[],"sources":[]'
    graphs = ",".join(
        f'{{"stage":"s{at}","nodes":{nodes},{tables}' + (f',"parent":"s{at - 1}","links":[{links}]}}' if at else "}")
        for at in range(stages)
    )
    titles = json.dumps({f"s{at}": f"Stage {at}{tag}" for at in range(stages)})
    return f'{{"titles":{titles},"graphs":[{graphs}]}}'


def recorded(text):
    return zipped({"fromnode/stages.json": text})


def zip_around_zeros(mib, head=b""):
    buffer = io.BytesIO()
    archive = zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("model.pt2", "w") as entry:
        entry.writelines([head] + [bytes(2**20)] * mib)
    return buffer.getvalue()
