"""Messages about a program's files, its memory, and the order of an app's calls."""

from collections.abc import Sequence

from fromnode_graphs.findings.device.answers import Answers, nonempty
from fromnode_graphs.findings.device.calls import Place
from fromnode_graphs.findings.peak import makers_of_the_peak
from fromnode_graphs.findings.text import counted, listed, size_text
from fromnode_graphs.read.logs.log import Message
from fromnode_graphs.read.pte.methods import external_key
from fromnode_graphs.schema.answers import Finding
from fromnode_graphs.schema.graph import Program

COPY_AGAIN = "Copy or download it again, and compare the sizes. An app's asset must not be compressed."
LOAD_THE_DATA = "Pass the .ptd together with the .pte, as the data path of Module or of Module.load."
_ONE_RELEASE = "Build the app from the ExecuTorch that exported the program, or from a later one."
# An allocator adds up to this much to a request.
_ALIGNMENT = 128
_OUTSIDE = external_key("")
_STARTS = {"FT01": "a .ptd", "ET12": "a .pte", "BP08": "a BundledProgram", "ion ": "a Git LFS pointer"}

# The kind, sentence and advice of each message that is the same for every program.
PLAIN = {
    "unopened": (
        "file_unreadable",
        "The app cannot open the file: {rest}.",
        "Give it an absolute path that it may read. An Android asset has no path, so copy it to a file first.",
    ),
    "unread": ("file_unreadable", "The file could not be read to its end.", COPY_AGAIN),
    "not_locked": (
        "out_of_memory",
        "The system did not let the app lock the file in memory.",
        "Load it with the mode Mmap, or MmapUseMlockIgnoreErrors.",
    ),
    "misaligned": (
        "file_misaligned",
        "The file's bytes lie at an address that is no multiple of {number}.",
        "Declare the array that holds them with alignas({number}), or load them from a file.",
    ),
    "old_file": (
        "other_release",
        "The .pte keeps its weights in an old form, which this runtime was built without.",
        "Export it again with the runtime's own ExecuTorch.",
    ),
    "new_file": ("other_release", "The file holds something that this runtime is too old to know.", _ONE_RELEASE),
    "unbounded": (
        "unbounded_size",
        "The program has a tensor whose size has no upper bound, which the runtime cannot plan for.",
        "Give each Dim a max, and bound each size that depends on data with torch._check.",
    ),
    "xnnpack_unsupported": (
        "backend_unavailable",
        "XNNPACK could not start on this CPU.",
        "Use a CPU that XNNPACK supports, or ship a second .pte that is lowered without it.",
    ),
    "xnnpack_scheme": (
        "delegate_init",
        "This runtime's XNNPACK backend does not take the way in which a tensor is quantized.",
        f"{_ONE_RELEASE} If it is that one, quantize to int8 with XNNPACKQuantizer.",
    ),
    "bad_shape": (
        "input_size",
        "A tensor was given a size that is negative, or too large to count.",
        "Check the shapes that the app passes; -1 does not stand for a size that is left open.",
    ),
    "no_such_value": (
        "output_buffer",
        "The app asked for an input or output that the method lacks, or that is not a tensor.",
        "Take their number and their kinds from the method's MethodMeta.",
    ),
    "other_data": ("other_data", "The .ptd on the device was not written with this .pte.", "Copy the two together."),
    "duplicate_data": ("other_data", "Two of the files that the app loads hold {rest}.", "Load each .ptd only once."),
    "output_planned": (
        "output_buffer",
        "The app gave a buffer for output {number}, but that output lies in the program's arena.",
        "Read it from there, or export with MemoryPlanningPass(alloc_graph_output=False).",
    ),
    "output_room": (
        "output_buffer",
        "The app has too little room for the method's inputs or outputs.",
        "Take their number and their sizes from the method's MethodMeta.",
    ),
    "method_pool": (
        "out_of_memory",
        "The method allocator, which holds a method's values and instructions beside its arena, is too small.",
        "Give it more; on Arm's runner, that is ET_ARM_BAREMETAL_METHOD_ALLOCATOR_POOL_SIZE.",
    ),
    "device_memory": (
        "device_memory",
        "The program has tensors on a GPU, and the app could not give it memory there.",
        "Link that device's backend, load without share_memory_arenas, and see that the GPU has room.",
    ),
    "registered_twice": (
        "linked_twice",
        "The app links two libraries that both register {rest}.",
        "Link only one of portable_ops_lib and optimized_native_cpu_ops_lib, and only one copy of ExecuTorch.",
    ),
    "too_many_kernels": (
        "linked_twice",
        "The app links more kernels than its runtime has room for.",
        "Raise MAX_KERNEL_NUM, or link only the kernels that `fromnode report` lists.",
    ),
    "endless": (
        "endless_loop",
        "The method ran more instructions than the runtime allows, as a loop that never ends does.",
        "Check the loop's condition, or build with a higher ET_MAX_INSTRUCTIONS.",
    ),
    "not_loaded": (
        "call_order",
        "The app used a method that is not loaded: it has not loaded yet, failed to, or was destroyed.",
        "Wait for the load and check its result. If that failed, paste the lines that it logged.",
    ),
    "in_progress": (
        "call_order",
        "The app used a method while that was still running.",
        "Call one Module from one thread at a time.",
    ),
    "no_native_library": (
        "missing_runtime",
        "The app has no libexecutorch.so for this device's CPU.",
        "The Android package has it for arm64-v8a and x86_64; see that abiFilters keeps those.",
    ),
}


class Loading(Answers):
    def _programs(self) -> list[Program]:
        return [graph.program for graph, _ in self.calls.ops() if graph.program and not self.calls.is_bare]

    def whole_size(self) -> str:
        size = next((it.file_bytes for it in self._programs()), None)
        return f" This .pte has {size:,} bytes." if size else ""

    def outside_weights(self) -> list[Place]:
        """The ops that read a weight in a .ptd."""
        places = []
        for graph, _ in self.calls.ops():
            outside = (it.node for it in (graph.program.stored if graph.program else ()) if it.key.startswith(_OUTSIDE))
            readers = {user.id: user for node in outside for user in self.stages.readers(graph, node)}
            places.append(Place(graph, list(readers.values())))
        return nonempty(places)

    def plain(self, message: Message, _causes: Sequence[Message]) -> Finding:
        kind, *texts = PLAIN[message.form]
        text, advice = (it.format(rest=message.rest, number=message.number) for it in texts)
        return self.finding(kind, text, advice, self.outside_weights() if kind == "other_data" else [])

    def no_data(self, message: Message, _causes: Sequence[Message]) -> Finding:
        if not (places := self.outside_weights()) and self._programs():
            return self.other_build("a weight in a .ptd", "this program keeps all of its weights in the .pte")
        cause = "did not load the .ptd" + ", or loaded another" * (message.form == "no_named_data")
        return self.finding(
            "missing_data", f"The app {cause}, which holds this program's weights.", LOAD_THE_DATA, places
        )

    def cut_off(self, message: Message, _causes: Sequence[Message]) -> Finding:
        found, needed = message.third or 0, (message.number or 0) + (message.second or 0)
        program = next(iter(self._programs()), None)
        sizes = {".pte": program.file_bytes, ".ptd": program.external_bytes} if program else {}
        sizes = {".ptd": sizes.get(".ptd")} if message.form == "data_cut_off" else sizes
        fitting = [f"this {name} has {size:,}" for name, size in sizes.items() if size and found < size >= needed]
        if not fitting and program and any(sizes.values()):
            here = listed([f"this {name} has {size:,}" for name, size in sizes.items() if size])
            return self.other_build(f"a file of {found:,} bytes that should have {needed:,} or more", here)
        right = listed(fitting) or f"it should have {f'at least {needed:,}' if needed else 'more'}"
        return self.finding(
            "file_cut_off", f"The file on the device is cut off at {found:,} bytes; {right}.", COPY_AGAIN
        )

    def damaged(self, _message: Message, _causes: Sequence[Message]) -> Finding:
        return self.finding(
            "file_damaged", f"The file on the device is damaged or cut off.{self.whole_size()}", COPY_AGAIN
        )

    def other_format(self, message: Message, _causes: Sequence[Message]) -> Finding:
        wanted = ".pte" if message.name == "ET" else ".ptd"
        if message.rest.startswith(message.name):
            text = f"The {wanted} has the format {message.rest}, which this runtime does not read."
            return self.finding("other_release", text, _ONE_RELEASE)
        text = f"What the app loaded as the {wanted} is {_STARTS.get(message.rest, 'another kind of file')}."
        return self.finding("not_a_program", text, f"Check the path, and copy the {wanted} itself.{self.whole_size()}")

    def no_method(self, message: Message, _causes: Sequence[Message]) -> Finding:
        names = [] if self.calls.is_bare else self.calls.method_names
        if message.name in names:
            return self.other_build(f"a program without the method {message.name}", "this one has it")
        here = f" This one has {listed(names)}." if names else ""
        text = f"The app asked for the method {message.name}, which the program lacks.{here}"
        return self.finding("missing_method", text, "Call it by the name that it was given in to_edge's dictionary.")

    def rank_too_large(self, message: Message, _causes: Sequence[Message]) -> Finding:
        places = [
            Place(
                graph,
                [it for it in ops if any(len(graph.values[at].shape or ()) == message.number for at in it.values)],
            )
            for graph, ops in self.calls.ops()
        ]
        text = f"A tensor has {counted(message.number or 0, 'dimension')}, and the runtime takes {message.second}."
        return self.finding("rank_too_large", text, "Reshape to fewer dimensions around that op.", nonempty(places))

    def arenas(self, size: int | None = None) -> tuple[str, list[Place]]:
        """The sizes of the arenas, or of those that `size` can be a request for, and the ops that make their peaks."""
        sizes, places = [], []
        for graph, _ in () if self.calls.is_bare else self.calls.ops():
            arenas = [it for it in graph.plan.arenas if it] if graph.plan else []
            if graph.plan and (fitting := [it for it in arenas if size is None or 0 <= size - it < _ALIGNMENT]):
                sizes.append(f"{graph.method or 'the method'} needs {' and '.join(f'{it:,}' for it in fitting)} bytes")
                places.append(Place(graph, [self.stages.node(graph, it) for it in makers_of_the_peak(graph.plan)]))
        return listed(sizes), places

    def no_memory(self, message: Message, _causes: Sequence[Message]) -> Finding:
        sizes, places = self.arenas(message.number)
        room = f", and has {message.second:,}" if message.second is not None else ""
        if sizes:
            text = f"The app has no room for the arena: {sizes}{room}. These ops make its peak."
            advice = "Give it that much, or shrink those tensors: a smaller input, a lower max of a Dim, or int8."
            return self.finding("arena_too_small", text, advice, places)
        wanted = f"{size_text(message.number)} more" if message.number else "its planned tensors"
        known = self.arenas()[0]
        which = f"That is not the arena ({known})" if known else "These files do not hold the arena's size"
        advice = "Give the method and temp allocators more, which kernels and backends draw on, or free other memory."
        return self.finding("out_of_memory", f"The app has no memory for {wanted}. {which}.", advice)
