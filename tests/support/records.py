import io

from executorch.devtools import generate_etrecord
from executorch.exir import to_edge

from tests.support.programs import PROGRAMS


def etrecord(**methods):
    buffer = io.BytesIO()
    programs = {method: PROGRAMS[name]() for method, name in methods.items()}
    to_edge(programs, generate_etrecord=True).to_executorch().get_etrecord().save(buffer)
    return buffer.getvalue()


def edge_only_record():
    buffer = io.BytesIO()
    generate_etrecord(buffer, to_edge(PROGRAMS["conv"]()), to_edge(PROGRAMS["conv"]()).to_executorch())
    return buffer.getvalue()
