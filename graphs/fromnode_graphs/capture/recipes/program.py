"""The instructions that a bare .pt2 would ship as, or those of the .pte that came with it."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

from fromnode_graphs.capture.backend import Backend, backends
from fromnode_graphs.capture.backends.xnnpack import BACKEND as XNNPACK
from fromnode_graphs.capture.patches import replaced
from fromnode_graphs.capture.recipe import EdgeOptions, Lowered, Recipe, Report
from fromnode_graphs.errors import LoweringError, quoted
from fromnode_graphs.kinds import PROGRAM, StageKind
from fromnode_graphs.read.pte.emission import link_program, link_through
from fromnode_graphs.read.pte.files import Shipped
from fromnode_graphs.read.pte.instructions import read_method
from fromnode_graphs.read.pte.parameters import first_origins_in
from fromnode_graphs.read.pte.proof import first_difference, not_a_pair, other_parameters, other_scalar
from fromnode_graphs.schema.graph import Graph


def _document(exported: Any) -> Graph:
    from fromnode_graphs.capture.live import Live
    from fromnode_graphs.capture.watch.trail import Ground

    return Ground(keep_steps=False, aliases={}).snapshot("", Live.of(exported))


@dataclasses.dataclass(frozen=True)
class _Shipping:
    backend: Backend | None
    shipped: Shipped | None = None

    def recipe(self) -> Recipe[EdgeOptions]:
        kind = StageKind(id=PROGRAM, title="Program", order=60, holds=["partitions", "plan", "instructions"])
        return Recipe(kind, EdgeOptions(), self._lower, self._without_weights)

    def _lower(self, program: Any, options: EdgeOptions, report: Report) -> Lowered:
        from executorch.exir import to_edge_transform_and_lower

        from fromnode_graphs.capture.live import graphs_in
        from fromnode_graphs.capture.load.operators import load_out_variants
        from fromnode_graphs.capture.size_bounds import dynamic_size_notices

        if self.backend:
            edge = self.backend.partition(program, options, report)
        else:
            report("Running to_edge")
            edge = to_edge_transform_and_lower(program, compile_config=options.config())
        report("Planning memory and emitting")
        load_out_variants(program)
        (live,) = graphs_in(edge.to_executorch())
        then = functools.partial(self._stage, live, program)
        return Lowered(live, notices=dynamic_size_notices(program), then=then)

    def _stage(self, live: Any, exported: Any, final: Graph) -> Graph:
        from fromnode_graphs.capture.watch.emitter import emission_of, pte_of, result_counts

        emission, own = emission_of(live), pte_of(live.shipped)
        counts = result_counts(final, emission)
        program = read_method(own, own.methods[0], final.stage, counts)
        chosen = "its default options" if final.stage == PROGRAM else "the options that were chosen"
        how = f"lowered for {self.backend.name} with {chosen}" if self.backend else "lowered with no backend"

        def refuse(where: str | None) -> None:
            if where:
                advice = "if a script used other options or passes, record that with `fromnode run`"
                raise LoweringError(str(not_a_pair(f"this .pt2, {how}", where, advice)))

        if self.shipped:
            foreseen, program = program, self.shipped.stage(self.shipped.pte.methods[0], final.stage, counts)
            refuse(first_difference(program, foreseen, "the .pt2", with_blobs=False))
        else:
            assert program.program
            unwritten = dict.fromkeys(("file", "digest", "file_bytes", "description_bytes", "named"))
            program.program = program.program.model_copy(update=unwritten)
            program.notices.append(
                f"This is the .pt2 {how}. To see what you ship, record your script with fromnode run."
            )
        link_program(program, final, emission)
        refuse(other_parameters(program, final, "the .pt2") if self.shipped else None)
        link_through(program, final)
        if self.shipped:
            origins = first_origins_in([program, _document(exported)])
            refuse(other_scalar(self.shipped, program, origins, "the .pt2"))
        return program

    @contextlib.contextmanager
    def _without_weights(self) -> Iterator[None]:
        """The emitter would copy and hash every stand-in weight."""
        from executorch.exir.emit import _emitter

        original, numbers = _emitter._Emitter._tensor_spec_to_evalue, itertools.count(1)

        def to_value(emitter: Any, spec: Any, *args: Any, **kwargs: Any) -> Any:
            if not spec.const or spec.mem_offset is not None:
                return original(emitter, spec, *args, **kwargs)
            return _emitter.EValue(_emitter.make_tensor_value(next(numbers), None, spec))

        with (
            self.backend.without_compiling() if self.backend else contextlib.nullcontext(),
            replaced(_emitter._Emitter, "_tensor_spec_to_evalue", to_value),
        ):
            yield


def proving(shipped: Shipped) -> Recipe[EdgeOptions]:
    """Lowers for the backend that the .pte calls, and links its first method only if every instruction agrees."""
    wanted = sorted({delegate.backend for delegate in shipped.pte.methods[0].delegates})
    known = [backend for backend in backends() if [backend.runtime_id] == wanted]
    if wanted and not known:
        raise LoweringError(
            f"This .pte calls {' and '.join(map(quoted, wanted))}, for which fromnode cannot lower a .pt2 again; "
            "record its script with `fromnode run`, or open the .pte on its own."
        )
    return _Shipping(known[0] if known else None, shipped).recipe()


RECIPE = _Shipping(XNNPACK).recipe()
