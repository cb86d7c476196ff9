"""A .pte as a model: alone, or with the file that it was made from."""

from fromnode_graphs.errors import BadInputError
from fromnode_graphs.kinds import PROGRAM
from fromnode_graphs.read.pte.excerpt import DATA_ENTRY, PROGRAM_ENTRY, Excerpt
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.schema.model import Bundle
from fromnode_graphs.stage_names import PROGRAM_TITLE, StageNames

ENTRIES = (PROGRAM_ENTRY, DATA_ENTRY)


def shipped_among(entries: list[tuple[str, bytes]]) -> Shipped | None:
    """`entries` holds the role and content of each."""
    programs, data = ([Excerpt.parse(content) for its, content in entries if its == role] for role in ENTRIES)
    if len(programs) > 1:
        raise BadInputError("These files hold more than one .pte; open one at a time, with the files it was made from.")
    if data and not programs:
        raise BadInputError("A .ptd holds only weights; give it together with its .pte.")
    return Shipped(programs[0], data) if programs else None


def alone(shipped: Shipped) -> Bundle:
    names = StageNames()
    graphs = [shipped.stage(method, names.add(PROGRAM_TITLE, method.name)) for method in shipped.pte.methods]
    for graph in graphs:
        graph.notices.append(
            "A .pte holds no source lines; to see them, open it together with its recording, ETRecord or .pt2."
        )
    return Bundle(titles=names.titles, graphs=graphs)


def beside_exported(exported: Bundle, shipped: Shipped) -> Bundle:
    """A worker links the first method. The .pt2 holds no other, so those stand alone."""
    first, *others = shipped.pte.methods
    # Its faults are told now, rather than after a lowering.
    shipped.stage(first, PROGRAM)
    exported.graphs[0].method = first.name
    for number, method in enumerate(others, 2):
        exported.graphs.append(graph := shipped.stage(method, f"{PROGRAM}-{number}"))
        exported.titles[graph.stage] = PROGRAM_TITLE
        graph.notices.append(f"A .pt2 holds one method, which is taken to be {first.name}; this one has no source.")
    return exported
