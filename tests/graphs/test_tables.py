"""How a user's table is read: its key, stage, heading and numbers, and what is left out."""

import io
import itertools
import json
import pickle
import runpy
import sys
import tracemalloc

import pandas
import pytest
from executorch.devtools import Inspector

from fromnode_graphs.errors import AmbiguousError, BadInputError
from fromnode_graphs.read.tables.table import read_table
from tests.support.dumps import dumped
from tests.support.library import opened
from tests.support.scripts import SCRIPTS
from tests.support.tables import colliding, profile

A, B = "aten_addmm_default", "aten_relu_default"


def read(text, model=None, **options):
    graphs = list((model or opened(profile("etrecord.bin"))).graphs.values())
    return read_table(text if isinstance(text, bytes) else text.encode(), "t", graphs, **options)


def figures(numbers):
    return {row.node: dict(zip(numbers.columns, row.values, strict=True)) for row in numbers.rows}


def first(numbers):
    return {row.node: row.values[0] for row in numbers.rows}


def left_out(numbers):
    return [(it.what, it.count, it.examples) for it in numbers.reading.left_out]


def question(text, model=None, **options):
    with pytest.raises(AmbiguousError) as raised:
        read(text, model, **options)
    # The reader may run in another process.
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error).endswith(".")
    return error.question.parameter, [choice.value for choice in error.question.choices]


@pytest.mark.parametrize("other", ["op", "input", "name"])
def test_heading_that_names_the_key_wins_over_a_column_that_names_more_rows(other):
    text = f"{other},node,ms\nrelu,relu,1\nrelu,relu_1,2\nadd,gone,4\n"
    numbers = read(text, opened(colliding()))
    assert (numbers.reading.key, first(numbers), numbers.unmatched) == (
        "node",
        {"relu": 1, "relu_1": 2},
        ["Row 4: add, gone, 4"],
    )
    assert [(it.value, it.rows, it.nodes) for it in numbers.reading.keys] == [(other, 3, 2), ("node", 2, 2)]
    assert first(read(text, opened(colliding()), key=other)) == {"relu": 3, "add": 4}


def test_handles_win_over_a_column_of_op_names_and_need_no_heading_once_chosen():
    numbers = read("op,debug_handle,ms\nrelu,1,5\nrelu,2,7\n")
    assert (numbers.reading.keyed_by, first(numbers)) == ("handle", {"linear": 5, "relu": 7})
    assert first(read("h,ms\n1,5\n2,7\n", key="h")) == {"linear": 5, "relu": 7}


def test_columns_with_an_equal_claim_are_asked_about_and_so_is_a_key_that_names_nothing():
    assert question("op,layer,ms\nrelu,relu,1\nrelu,linear,2\n") == ("key", ["op", "layer"])
    assert question("op,node,ms\nrelu,relu_77,1\n") == ("key", ["op"])
    assert read("layer,note,ms\nrelu,,1\nlinear,x,2\naddcmul,,3\n").reading.key == "layer"


def test_names_that_inductor_has_too_go_to_the_stage_on_screen():
    model, text = opened(colliding(), "inductor"), "node,ms\nadd,1\nrelu,2\n"
    assert read(text, model, on_screen=["exported", "edge"]).stage == "exported"
    assert read(text, model, on_screen=["inductor"]).stage == "inductor"
    assert read(text, model, on_screen=["exported"], stage="inductor").stage == "inductor"
    assert question(text, model, on_screen=["exported", "inductor"]) == ("stage", ["exported", "inductor"])
    assert read("node,ms\nrelu,2\n", model, on_screen=["exported", "inductor"]).stage == "exported"
    assert read(text + "layer_norm,3\n", model, on_screen=["exported", "inductor"]).stage == "exported"


@pytest.mark.parametrize("writer", ["frozen", "installed", "json"])
def test_each_event_of_the_inspector_lands_on_its_own_node(writer, tmp_path):
    for name in ("etrecord.bin", "etdump.etdp"):
        (tmp_path / name).write_bytes(profile(name))
    table = pandas.read_csv(io.BytesIO(profile("inspector.csv")), index_col=0)
    text = table.to_json() if writer == "json" else profile("inspector.csv")
    if writer == "installed":
        text = Inspector(str(tmp_path / "etdump.etdp"), etrecord=str(tmp_path / "etrecord.bin")).to_dataframe().to_csv()
    numbers = read(text)
    in_order = ["aten_permute_copy_default", A, B, "dim_order_ops__to_dim_order_copy_default"]
    in_order += ["aten_mul_tensor", "aten_mul_tensor_1", "aten_add_tensor"]
    kernels = table[table.event_name.str.startswith("native_call_")]["avg (ms)"]
    averages = {node: row["avg (ms)"] for node, row in figures(numbers).items()}
    assert averages == pytest.approx(dict(zip(in_order, kernels, strict=True)))
    assert (numbers.stage, numbers.reading.unmatched_rows) == ("edge", 3)
    assert [it.count for it in numbers.reading.left_out if it.what == "rows"] == [7]


def test_time_of_a_delegate_is_not_divided_among_ops_that_nobody_timed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mixed.py", str(tmp_path / "mixed.pte")])
    runpy.run_path(str(SCRIPTS / "mixed.py"))
    record = tmp_path / "mixed.etrecord"
    model, table = (
        opened(record.read_bytes()),
        Inspector(str(dumped("mixed.etdp")), etrecord=str(record)).to_dataframe(),
    )
    # The first partition holds a layer and a sigmoid, and the second only a layer.
    calls = table[table.event_name == "DELEGATE_CALL"]
    numbers = read(table.to_csv(), model)
    times = {node: row["avg (ms)"] for node, row in figures(numbers).items()}
    assert "aten_sigmoid_default" not in times
    kernels = table[table.event_name.str.startswith("native_call_")]
    assert sum(times.values()) == pytest.approx(kernels["avg (ms)"].sum() + calls["avg (ms)"].iloc[1])
    (undivided,) = [it for it in numbers.reading.left_out if "delegate's time" in it.reason]
    assert undivided.count == 1 and "aten_sigmoid_default" in undivided.examples[0]
    with pytest.raises(BadInputError, match="give the ETDump itself"):
        read(calls[:1].to_csv(), model)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (f"node,ms\n{A},0,42\n", {}, "Row 2 is wider than the heading"),
        ("node,ms\n" + f"{A},1\n" * 2500 + f"{A},0,42\n", {}, "Row 2502 is wider"),
        (f'node,ms,note\n{A},1,ok\n{A},1,"5 inch\n{B},2,ok\n', {}, "Row 3 opens a quote"),
        (f'node,ms,note\n{A},1,"5 inch\n{B},2,"ok"\n', {}, "Row 2 opens a quote"),
        ('debug_handle,ms,note\n1,1,"5 inch\n2,2,"ok"\n', {}, "Row 2 opens a quote"),
        (f'node,ms\n{A},"1', {}, "Row 2 opens a quote"),
        (f"node,ms\n{A},1 ms\n{B},2 us\n", {}, "'ms' is in mixed units"),
        (f"node,ms\n{A},1\n", {"key": "nope"}, "no column 'nope'"),
        (f"node,ms\n{A},1000\n", {"key": "ms"}, "'ms' names no node"),
        (f"node,ms\n{A},1\n", {"stage": "exported"}, "choose edge"),
        (f"node,ms\n{A},1\n", {"heading_row": 9}, "Row 9 cannot be the heading"),
        ("node" + ",c" * 199 + f"\n{A}" * 10 + "\nx" * 20_000, {}, "Most rows lack"),
        (f'```json\n[{{"node": "{A}", "ms": 1}}]\n```', {}, "The JSON starts only on line 2"),
        (f'// times\r\n\r\n{{\r\n"{A}": 1}}', {}, "The JSON starts only on line 3"),
        (f'{{"{B}": 4, "{A}": 1, "{A}": 2}}', {}, f"The key '{A}' stands twice"),
        (f'{{"node": "{B}", "ms": 4}}\n{{"node": "{A}", "ms": 1, "ms": 2}}', {}, "The key 'ms' stands twice"),
        ("[" * 100_000, {}, "not a table"),
        ("", {}, "This file is empty"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_table_that_cannot_be_read_rightly_is_refused_with_its_cause(text, options, cause):
    with pytest.raises(BadInputError, match=cause):
        read(text, **options)


def test_cells_and_columns_without_numbers_are_listed_and_the_rest_loads():
    rows = [f"{A},inf,1,2x,1 ms", f"{B},inf,#DIV/0!,slow,2 us", 'linear,3,4,"two\nlines",', "aten_add_tensor,30,oops,,"]
    numbers = read("\n".join(["node,sqnr,ratio,note,time", *rows]))
    assert figures(numbers) == {
        A: {"sqnr": None, "ratio": 1},
        B: {"sqnr": None, "ratio": None},
        "aten_add_tensor": {"sqnr": 30, "ratio": None},
    }
    assert left_out(numbers) == [
        ("cells", 2, ["Row 2: inf", "Row 3: inf"]),
        ("cells", 2, ["Row 3: #DIV/0!", "Row 5: oops"]),
        ("columns", 1, ["note"]),
        ("columns", 1, ["time"]),
    ]
    assert numbers.unmatched == ["Row 4: linear, 3, 4, two\nlines"]


def test_what_is_past_a_limit_is_counted():
    wide = read(",".join(["node", *(f"c{n}" for n in range(204))]) + f"\n{A}" + ",1" * 204)
    assert (len(wide.columns), left_out(wide)) == (199, [("columns", 5, [f"c{n}" for n in range(199, 204)])])
    long = read("node,ms\n" + "gone,1\n" * 2500 + f"{A},2\n")
    assert (len(long.unmatched), long.reading.unmatched_rows, long.reading.first_rows[0].row) == (1000, 2500, 2502)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(("mark", "thousands"), [".,", ",."])
def test_number_with_two_readings_is_asked_about_whatever_the_delimiter(delimiter, mark, thousands):
    times = pandas.DataFrame({"node": [A, B], "v": [1.25, 12.5]})
    calls = pandas.DataFrame({"node": [A, B], "v": [f"{1250:,}".replace(",", thousands), "950"]})
    written = {
        times.to_csv(sep=delimiter, decimal=mark, float_format="%.3f", index=False): {A: 1.25, B: 12.5},
        calls.to_csv(sep=delimiter, index=False): {A: 1250, B: 950},
    }
    for text, meant in written.items():
        if text.startswith(f"node,v\n{A},1.250\n{B},12.500"):
            assert first(read(text)) == meant
        else:
            assert question(text) == ("decimal", [".", ","])
        assert first(read(text, decimal=mark)) == meant


def test_point_of_a_plain_csv_can_be_changed():
    text = f"node,ms\n{A},1.250\n"
    reading = read(text).reading
    assert (reading.decimal, reading.first_rows[0].cells, reading.first_rows[0].values) == (".", ["1.250"], [1.25])
    assert {it.value: it.reads_as for it in reading.decimals} == {".": 1.25, ",": 1250}
    assert first(read(text, decimal=",")) == {A: 1250}


def test_comma_of_a_list_does_not_make_thousands_of_a_time():
    table = pandas.DataFrame({"node": [A], "output_shape": ["3,4"], "ms": [1.125]})
    assert figures(read(table.to_csv(index=False))) == {A: {"ms": 1.125}}
    assert question(table.rename(columns={"output_shape": "kernel"}).to_csv(index=False))[0] == "decimal"


def test_handle_with_a_thousands_separator_is_not_taken_for_others():
    graph = opened(colliding()).graphs["exported"].model_copy(deep=True)
    for node, handle in zip(graph.nodes[1:], (1, 234, 1000, 1234), strict=False):
        node.debug_handle = handle
    for cell in ("1,234", "1.000"):
        with pytest.raises(BadInputError, match="may or may not be the handle"):
            read_table(f"debug_handle\tms\n{cell}\t5\n".encode(), "t", [graph])
    assert first(read_table(b"debug_handle\tms\n[1,234]\t4\n", "t", [graph])) == {"layer_norm": 2, "add": 2}


@pytest.mark.parametrize("text", [f"node;ms\n{A};1.234", f"node\tms\n{A}\t1,234", f"node;ms\n{A};1.5\n{B};2,5"])
def test_decimal_mark_that_nothing_settles_is_asked_about(text):
    assert question(text) == ("decimal", [".", ","])


def test_other_cells_settle_a_decimal_mark():
    assert figures(read(f"node\tcalls\tms\n{A}\t1.250\t0,125\n")) == {A: {"calls": 1250, "ms": 0.125}}
    assert figures(read(json.dumps([{"node": A, "exact": 1.125, "text": "0,5"}]))) == {A: {"exact": 1.125, "text": 0.5}}


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("(1.5)", -1.5),
        ("\u22122", -2),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,5E-3", 0.0015),
        ("12 bytes", 12),
        ("\uff11\uff12.5", 12.5),
    ],
)
def test_spellings(cell, value):
    assert first(read(f"node;v\n{A};{cell}\n")) == {A: value}


@pytest.mark.parametrize(
    ("text", "columns", "unmatched"),
    [
        (f"[run 3] timings\nnode,ms\n{A},1\n", ["ms"], []),
        (f"Model,linear\nlayer,ms\n{A},1\n", ["ms"], []),
        (f"node,1,8,32\n{A},1,2,3\n", ["1", "8", "32"], []),
        (f"node,ms\nMethod::init,N/A\n{A},1\n", ["ms"], ["Row 2: Method::init, N/A"]),
        (f"what,ms\nMethod::init,N/A\n{A},1\n", ["ms"], ["Row 2: Method::init, N/A"]),
        (f"node,handler_ms\n{A},1\n", ["handler_ms"], []),
        (f"node,output\n{A},1\n", ["output"], []),
        (
            f"node,ms,ms\n{A},1,2\nThat is, in short, all, folks\n",
            ["ms", "ms (3)"],
            ["Row 3: That is, in short, all, folks"],
        ),
    ],
)
def test_heading_is_found(text, columns, unmatched):
    numbers = read(text)
    assert (numbers.columns, first(numbers), numbers.unmatched) == (columns, {A: 1}, unmatched)


def test_rows_above_the_heading_are_listed_and_the_heading_can_be_chosen():
    assert left_out(read(f"Tuesday\n\nnode,ms\n{A},1\n")) == [("rows", 1, ["Row 1: Tuesday"])]
    assert read(f"what,1,8\n{A},1,2\n", heading_row=1).columns == ["1", "8"]


@pytest.mark.parametrize("orient", ["columns", "split", "index", "table", "records"])
@pytest.mark.parametrize("as_index", [True, False])
def test_pandas_json(orient, as_index):
    table = pandas.DataFrame({"node": [A, B], "ms": [1.125, 2.0], "calls": [3, 4]}, index=[5, 7])
    text = (table.set_index("node") if as_index and orient != "records" else table).to_json(orient=orient)
    assert figures(read(text)) == {A: {"ms": 1.125, "calls": 3}, B: {"ms": 2, "calls": 4}}


RUNS = pandas.DataFrame({"node": [A, B, A, B], "batch": [1, 1, 2, 2], "ms": [1.5, 2.5, 3.5, 4.5], "kb": [1, 2, 3, 4]})
LEVELLED = {
    "one column": RUNS.groupby("node").agg({"ms": ["mean"]}),
    "agg": RUNS.groupby("node").agg({"ms": ["mean", "max"], "kb": ["mean"]}),
    "pivot": RUNS.pivot(index="node", columns="batch"),
}
WRITERS = {
    "named index": lambda table: table.to_csv(),
    "unnamed index": lambda table: table.rename_axis(None).to_csv(),
    "reset index": lambda table: table.reset_index().to_csv(),
    "no index": lambda table: table.reset_index().to_csv(index=False),
}


@pytest.mark.parametrize(
    ("name", "writer"), [("one column", "named index"), *itertools.product(("agg", "pivot"), WRITERS)]
)
def test_each_column_is_named_by_all_levels_of_its_heading(name, writer):
    table = LEVELLED[name]
    text = WRITERS[writer](table)
    numbers = read(text)
    expected = table.set_axis([f"{what} {how}" for what, how in table.columns], axis=1).to_dict("index")
    assert (figures(numbers), numbers.unmatched) == (expected, [])
    assert read(text, heading_row=numbers.reading.heading_row) == numbers


def test_merged_cells_above_a_heading_name_its_columns():
    assert read(f",ms,,kb,\nnode,mean,max,mean,max\n{A},1,2,3,4\n").columns == [
        "ms mean",
        "ms max",
        "kb mean",
        "kb max",
    ]


def test_batch_sizes_and_row_numbers_of_json_are_not_taken_for_handles():
    by_batch = RUNS.pivot(index="node", columns="batch", values="ms")
    assert figures(read(by_batch.to_json())) == by_batch.rename(columns=str).to_dict("index")
    with pytest.raises(BadInputError, match="either the numbers are debug handles or 'relu' is a node"):
        read(by_batch.set_axis(["relu", "linear"]).to_json())
    for text in (RUNS.ms.to_json(), RUNS[["ms", "kb"]].to_json(orient="index")):
        with pytest.raises(BadInputError, match="No row names a node"):
            read(text)
    assert first(read(RUNS.groupby("batch").ms.sum().to_json())) == {"linear": 4, "relu": 8}


def test_memory_is_in_proportion_to_the_file():
    text = "node,ms\n" + "x,1\n" * 10_000 + "x,1" + "," * 5000 + "\n" + "x,1\n" * 9999
    read(text[:20])
    tracemalloc.start()
    numbers = read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first(numbers) == {"x": 20_000} and peak < 50 * len(text)


def test_kinds_of_op_are_not_taken_for_the_first_node_of_each_kind():
    text, model = "op_type,ms\nrelu,1\nadd,2\nrelu,3\n", opened(colliding())
    assert question(text, model) == ("key", ["op_type"])
    assert first(read(text, model, key="op_type")) == first(read(text.replace("op_type", "node"), model))


def test_totals_by_kind_of_op_are_asked_about_but_a_list_of_nodes_is_not():
    model, times = opened(colliding()), pandas.DataFrame({"op": ["relu", "add", "relu"], "ms": [1, 2, 3]})
    assert question(times.groupby("op").ms.agg(["count", "sum"]).to_csv(), model) == ("key", ["op"])
    assert first(read("op,ms\nrelu,1\nrelu_1,3\n", model)) == {"relu": 1, "relu_1": 3}
    assert first(read("op,ms\nadd,2\n", model)) == {"add": 2}


def test_unknown_entry_of_a_list_is_listed():
    numbers = read('debug_handle,ms\n"[2, 99]",8\n1,1\n')
    assert (first(numbers), left_out(numbers)) == ({"relu": 8, "linear": 1}, [("entries", 1, ["99"])])
    numbers = read(f'stack_traces,ms\n"{ {f"{A}_": "line", "gone_": "line"} }",8\n')
    assert (first(numbers), left_out(numbers)) == ({A: 8}, [("entries", 1, ["gone"])])


def test_handles_that_contradict_the_names_are_noted():
    agreeing = "node,debug_handle,ms\nlinear,1,5\nrelu,2,7\n"
    assert read(agreeing).notes[1:] == []
    assert read(agreeing + "linear,2,1\n").notes[-1] == "In row 4, 'debug_handle' names another node than the key does."


def test_second_table_in_a_sheet_is_not_added_to_the_first():
    assert first(read(f"node,ms\n{A},1\n\nnode,ms\n{A},2\n")) == {A: 3}
    with pytest.raises(BadInputError, match="Row 4 is the heading of a second table"):
        read(f"node,ms\n{A},1\n\nnode,kb\n{A},100\n")
