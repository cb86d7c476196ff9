"""The user's own numbers, as people really save them."""

import json

import pytest

from tests.support.archives import sample
from tests.support.files import SAMPLES
from tests.support.shipped import handle_table, shipped

ADDMM, ERF = "aten_addmm_default", "aten_erf_default"
PLAIN = f"node,ms\n{ADDMM},1234.5\n{ERF},0.25\nnope,1\n"
FORMS = {
    "plain": PLAIN.encode(),
    "UTF-16 with tabs": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "German Excel": f"sep=;\r\nMessung März;\r\n;\r\nnode;ms\r\n{ADDMM};1.234,5\r\n{ERF};0,25\r\nnope;1\r\n".encode(
        "cp1252"
    ),
    "quoted with units": f'\ufeff"ms","Node"\n"1,234.5 ms", {ADDMM} \n\n"0.25 ms",%{ERF}\n1,nope\n'.encode(),
    "pandas index": f",node,ms\n0,{ADDMM},1.2345e3\n1,{ERF},.25\n2,nope,1\n".encode(),
    "a stray NUL": PLAIN.replace("ms", "m\0s").encode(),
    "no header": PLAIN.partition("\n")[2].encode(),
    "JSON mapping": json.dumps({ADDMM: 1234.5, ERF: 0.25, "nope": 1}).encode(),
    "JSON columns": json.dumps(
        {"node": {"0": ADDMM, "1": ERF, "2": "nope"}, "ms": {"0": 1234.5, "1": 0.25, "2": 1}}
    ).encode(),
    "JSON lines": "\n".join(
        json.dumps({"n": n, "ms": v}) for n, v in ((ADDMM, 1234.5), (ERF, 0.25), ("nope", 1))
    ).encode(),
}


def attach(server, content, **options):
    return server.http.post(
        f"/api/models/{server.lowered(sample('planted'))}/numbers", files={"file": ("t.csv", content)}, data=options
    )


def values(numbers, column=0):
    return {row["node"]: row["values"][column] for row in numbers["rows"]}


@pytest.mark.parametrize("form", FORMS)
def test_table_is_read_and_unmatched_rows_are_listed(server, form):
    numbers = attach(server, FORMS[form]).json()["numbers"]
    assert (numbers["stage"], values(numbers)) == ("edge", {ADDMM: 1234.5, ERF: 0.25})
    assert ["nope" in row for row in numbers["unmatched"]] == [True]


def test_handles_name_exported_ops_and_a_shared_row_is_split(server):
    numbers = attach(server, b'debug_handles,ms\n"[1, 2]",3\n2.0,1\n99,1\n').json()["numbers"]
    assert (numbers["stage"], values(numbers), len(numbers["unmatched"])) == (
        "exported",
        {"linear": 1.5, "erf": 2.5},
        1,
    )


def attach_to(server, archive, content):
    route = f"/api/models/{server.upload(archive)}/numbers"
    answer = server.http.post(route, files={"file": ("t.csv", content)}).json()
    if "id" in answer:
        server.http.delete(f"{route}/{answer['id']}")
    return answer


def test_etrecords_handles_land_on_the_ops_of_a_recording_that_ends_in_to_executorch(server):
    assert shipped().handles["aten_erf_default"] == shipped().handles["aten_cumsum_default"]
    numbers = attach_to(server, shipped().recording, handle_table(embedding=70, sin=1, linear=5, erf=30))["numbers"]
    by_name = {node.rpartition("/")[2]: value for node, value in values(numbers).items()}
    assert by_name == {"embedding": 70, "sin": 1, "linear": 5, "erf": 15, "cumsum": 15}
    assert "shared evenly" in numbers["notes"][1]


def test_older_recording_whose_handles_are_instruction_numbers_takes_no_table_of_handles(server):
    answer = attach_to(server, (SAMPLES / "recording-1-shipped.fromnode").read_bytes(), b"debug_handle,ms\n1,2\n2,3\n")
    assert "lost its debug handles" in answer["detail"]


def test_question_is_answered_by_a_parameter(server):
    table = f"a;b;1\n{ADDMM};{ERF};1.234\n".encode()
    options = {"heading_row": 1}
    for parameter, answer in (("key", "b"), ("decimal", ",")):
        refusal = attach(server, table, **options)
        assert (refusal.status_code, refusal.json()["question"]["parameter"]) == (422, parameter)
        options[parameter] = answer
    numbers = attach(server, table, **options).json()["numbers"]
    assert (numbers["columns"], values(numbers), numbers["reading"]["key"]) == (["1"], {ERF: 1234}, "b")


def test_stage_is_the_one_on_screen_unless_one_is_named(server):
    def stage(**options):
        return attach(server, b"node,ms\nx,1\n", **options).json()["numbers"]["stage"]

    assert [stage(), stage(on_screen=["edge"]), stage(on_screen=["exported"], stage="edge")] == [
        "exported",
        "edge",
        "edge",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"node;ms\n{ADDMM};1.234\n", "Row 2 has '1.234'"),
        (f"node,ms\n{ADDMM},1 ms\n{ERF},2 us\n", "mixed units"),
        ("a,b\n1,2\n", "No row names a node"),
        ('{"a": ', "malformed"),
    ],
)
def test_doubtful_table_is_refused_with_its_cause(server, content, cause):
    assert cause in attach(server, content.encode()).json()["detail"]
