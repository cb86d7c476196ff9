"""Which column of a table is its key, and which stage's nodes it names."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fromnode_graphs.errors import AmbiguousError, BadInputError, quoted
from fromnode_graphs.read.tables.headings import Claim, claim_of, may_hold_handles, may_hold_kinds
from fromnode_graphs.read.tables.named_nodes import Naming, handles_in, names_in
from fromnode_graphs.read.tables.sheet import Sheet
from fromnode_graphs.read.tables.spelling import cells_of
from fromnode_graphs.schema.numbers import Choice, Question

_CACHED_HANDLES = 2**16
_NUMBERED = re.compile(r"_\d+$")


@dataclass
class Keying:
    """One column, read as the nodes of one stage."""

    column: int
    stage: str
    by_handle: bool
    nodes_of: dict[str, tuple[str, ...]]
    """For each cell that names any."""
    rows: int
    nodes: set[str]

    def choice(self, value: str) -> Choice:
        return Choice(value=value, rows=self.rows, nodes=len(self.nodes))


def _keyings(sheet: Sheet, column: int, naming: Naming, try_handles: bool) -> list[Keying]:
    """One for each stage in which the column names a node."""
    names: Counter[str] = Counter()
    handles: Counter[str] = Counter()
    for run in sheet.columns[column]:
        # Without a letter it holds no name, which spares a look at each number.
        has_letters = run.lower() != run.upper()
        for cell, count in Counter(cells_of(run) if has_letters or try_handles else ()).items():
            if has_letters and (cell in names or naming.is_name(cell)):
                names[cell] += count
            elif try_handles and (cell in handles or naming.by_handle(cell)):
                handles[cell] += count

    def keying(stage: str, counts: Counter[str]) -> Keying:
        by_handle = counts is handles
        found = {it: naming.by_handle(it) if by_handle else naming.by_name(it, stage) for it in counts}
        found = {cell: nodes for cell, nodes in found.items() if nodes}
        return Keying(column, stage, by_handle, found, sum(counts[it] for it in found), set().union(*found.values()))

    if handles.total() > names.total():
        return [keying(naming.handle_stage, handles)]
    return [found for stage in naming.graphs if (found := keying(stage, names)).rows]


def _best(keyings: list[Keying]) -> Keying:
    return max(keyings, key=lambda it: it.rows)


def _no_key(naming: Naming) -> BadInputError:
    if naming.handles_are_lost:
        return BadInputError(
            "No row names a node, and the older fromnode that made this recording lost its debug handles; "
            "record it again, or give a table with a column of node names."
        )
    return BadInputError(
        "No row names a node of this model; give a table with a column of node names, or one headed debug_handle."
    )


def _kind_of_op(sheet: Sheet, keying: Keying, naming: Naming) -> str | None:
    """The first node of each kind bears the kind's own name, and would be charged for all the others."""
    firsts = {
        cell
        for cell in keying.nodes_of
        if (second := naming.by_name(f"{cell.strip()}_1", keying.stage)) and keying.nodes.isdisjoint(second)
    }
    # Totals by kind have one row for each, so only the heading and the lack of numbered names give them away.
    are_totals = may_hold_kinds(sheet.headings[keying.column]) and not any(map(_NUMBERED.search, keying.nodes))
    counts = Counter(filter(firsts.__contains__, sheet.cells(keying.column)) if firsts else ())
    return next((cell.strip() for cell, count in counts.items() if count > 1 or are_totals), None)


def choose_key(sheet: Sheet, naming: Naming, key: str | None) -> tuple[list[Keying], list[Choice]]:
    """The readings of the key column, and every column that could be the key."""
    if key is not None and key not in sheet.names:
        known = ", ".join(quoted(name, 30) for name in sheet.names[:10])
        raise BadInputError(f"The table has no column {quoted(key)}; choose one that it has, such as {known}.")
    columns = {
        column: found
        for column, name in enumerate(sheet.names)
        if (found := _keyings(sheet, column, naming, name == key or may_hold_handles(name)))
    }
    best = {column: _best(found) for column, found in columns.items()}
    choices = [it.choice(sheet.names[column]) for column, it in best.items()]
    if key is not None:
        if sheet.names.index(key) not in columns:
            raise BadInputError(f"The column {quoted(key)} names no node of this model; choose another key.")
        return columns[sheet.names.index(key)], choices
    if not columns:
        raise _no_key(naming)

    question = Question(parameter="key", choices=choices)
    claims = [claim_of(heading) for heading in sheet.headings]
    claim = max(claims[column] for column in columns)
    if claim < Claim.HANDLE <= max(claims):
        raise AmbiguousError(
            f"The column {quoted(sheet.names[claims.index(max(claims))])} names no node of this model, though "
            f"{quoted(choices[0].value)} does; make the stage that the table is of, or choose another key.",
            question,
        )
    leader, *others = sorted((it for it in best.values() if claims[it.column] == claim), key=lambda it: -it.rows)
    for other in others:
        is_close = 2 * other.rows >= leader.rows or len(other.nodes) > len(leader.nodes)
        if is_close and sheet.columns[other.column] != sheet.columns[leader.column]:
            raise AmbiguousError(
                f"The columns {quoted(sheet.names[leader.column])} and {quoted(sheet.names[other.column])} both name "
                "nodes; choose which is the key.",
                question,
            )
    if claim < Claim.HANDLE and (kind := _kind_of_op(sheet, leader, naming)):
        raise AmbiguousError(
            f"The column {quoted(sheet.names[leader.column])} seems to hold kinds of op, since it has {quoted(kind)} "
            f"but not {quoted(kind + '_1')}; add a column of node names, or choose this one if it holds them.",
            question,
        )
    return columns[leader.column], choices


def contradiction(sheet: Sheet, keying: Keying, naming: Naming) -> tuple[str, int] | None:
    """A column of handles, and the first row in which it names other nodes than the key does."""
    if keying.by_handle or keying.stage != naming.handle_stage:
        return None
    by_handle = functools.lru_cache(_CACHED_HANDLES)(naming.by_handle)
    for column in (at for at, name in enumerate(sheet.names) if at != keying.column and may_hold_handles(name)):
        named = map(keying.nodes_of.get, sheet.cells(keying.column))
        for row, (nodes, cell) in enumerate(zip(named, sheet.cells(column), strict=True), sheet.first_row):
            if nodes and (others := by_handle(cell)) and nodes != others and set(nodes).isdisjoint(others):
                return sheet.names[column], row
    return None


def strays(keying: Keying, naming: Naming) -> list[str]:
    """The handles or names that are no node's, in cells that list others which are."""
    if keying.by_handle:
        found = (it for cell in keying.nodes_of for it in handles_in(cell) if not naming.by_handle(it))
    else:
        found = (it for cell in keying.nodes_of for it in names_in(cell) if not naming.by_name(it, keying.stage))
    return list(dict.fromkeys(found))


def _disagree(one: Keying, other: Keying, naming: Naming) -> bool:
    """Whether a name that both stages have stands for different places in the source."""
    places = ((naming.place(one.stage, it), naming.place(other.stage, it)) for it in one.nodes & other.nodes)
    return any(first and second and first != second for first, second in places)


def choose_stage(keyings: list[Keying], naming: Naming, stage: str | None, on_screen: Sequence[str]) -> Keying:
    """The stage in which most rows name a node; of several, the one on screen."""
    if stage is not None:
        chosen = next((it for it in keyings if it.stage == stage), None)
        if chosen is None:
            stages = " or ".join(it.stage for it in keyings)
            raise BadInputError(f"The key names no node of the stage {quoted(stage)}; choose {stages}.")
        return chosen
    order = [*on_screen, *naming.graphs]
    leader = min(keyings, key=lambda it: (-it.rows, order.index(it.stage)))
    for other in keyings:
        if leader.stage in on_screen:
            is_close = other.stage in on_screen and other.rows == leader.rows
        else:
            is_close = other.rows == leader.rows or (other.stage in on_screen and 2 * other.rows >= leader.rows)
        if is_close and other is not leader and _disagree(leader, other, naming):
            raise AmbiguousError(
                f"The stages {leader.stage} and {other.stage} both have these names, on different source lines; "
                "choose the stage that the table is of.",
                Question(parameter="stage", choices=[it.choice(it.stage) for it in keyings]),
            )
    return leader
