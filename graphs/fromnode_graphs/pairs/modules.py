"""Matches the modules of two exports. A layer that is put in or taken out renumbers all that follow it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

# Aligning takes the product of the two numbers of layers.
_MOST_COMPARISONS = 250_000


@dataclass(eq=False)
class Tree:
    path: str
    own: list[tuple[Hashable, Hashable]] = field(default_factory=list)
    children: dict[str, "Tree"] = field(default_factory=dict)
    exact: int = 0
    """Equal for two modules that do the same, whatever their names."""
    rough: int = 0
    """Equal where they use the same ops."""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


def module_tree(nodes: Iterable[tuple[str, Hashable, Hashable]]) -> Tree:
    """Each node is given as its module, all that it does, and its op."""
    trees = {"": Tree("")}
    for path, look, op in nodes:
        missing, above = [], path
        while above not in trees:
            missing.append(above)
            above = above.rpartition(".")[0]
        for it in reversed(missing):
            trees[it] = trees[it.rpartition(".")[0]].children[it.rpartition(".")[2]] = Tree(it)
        trees[path].own.append((look, op))
    for tree in reversed(trees.values()):
        children = tree.children.values()
        tree.exact = hash((*(look for look, _ in tree.own), *sorted(it.exact for it in children)))
        tree.rough = hash(frozenset([*(op for _, op in tree.own), *(it.rough for it in children)]))
    return trees[""]


def _likeness(old: Tree, new: Tree) -> float:
    return (4 if old.exact == new.exact else 2 if old.rough == new.rough else 0.5) + 0.01 * (old.name == new.name)


def _layers(old: list[Tree], new: list[Tree]) -> Iterator[tuple[Tree, Tree]]:
    """The pairs that are most alike together, and keep their order."""
    by_name = {it.name: it for it in old}
    is_in_place = len(old) == len(new) and all(a.name == b.name and a.rough == b.rough for a, b in zip(old, new))  # noqa: B905
    if is_in_place or len(old) * len(new) > _MOST_COMPARISONS:
        yield from ((by_name[it.name], it) for it in new if it.name in by_name)
        return
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for x in reversed(range(len(old))):
        for y in reversed(range(len(new))):
            best[x][y] = max(best[x + 1][y + 1] + _likeness(old[x], new[y]), best[x + 1][y], best[x][y + 1])
    x = y = 0
    while x < len(old) and y < len(new):
        if best[x][y] == best[x + 1][y + 1] + _likeness(old[x], new[y]):
            yield old[x], new[y]
            x, y = x + 1, y + 1
        elif best[x][y] == best[x + 1][y]:
            x += 1
        else:
            y += 1


def _children(old: Tree, new: Tree) -> Iterator[tuple[Tree, Tree]]:
    numbered = ([it for it in tree.children.values() if it.name.isdecimal()] for tree in (old, new))
    yield from _layers(*(sorted(its, key=lambda it: (len(it.name), it.name)) for its in numbered))
    before, after = ([it for it in tree.children.values() if not it.name.isdecimal()] for tree in (old, new))
    keys: list[Callable[[Tree], Hashable]] = [lambda it: it.name, lambda it: it.exact]
    for key in keys:
        waiting, left = defaultdict(list), []
        for it in reversed(before):
            waiting[key(it)].append(it)
        for it in after:
            if waiting[key(it)]:
                yield waiting[key(it)].pop(), it
            else:
                left.append(it)
        before, after = [it for its in waiting.values() for it in reversed(its)], left
    if len(before) == len(after) == 1 and before[0].rough == after[0].rough:
        yield before[0], after[0]


def match_modules(old: Tree, new: Tree) -> dict[str, str]:
    """For the path of each new module, that of the old one."""
    pairs = [(old, new)]
    for pair in pairs:
        pairs += _children(*pair)
    return {after.path: before.path for before, after in pairs}
