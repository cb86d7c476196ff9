"""A .pte pairs only with the files of its own build."""

import zlib

import pytest

import fromnode
from fromnode_graphs.errors import BadInputError
from tests.differential.corpus import corpus
from tests.scripts.twins import TWINS
from tests.support.pairing import own_refusals, refusal
from tests.support.release import released
from tests.support.scripts import SCRIPTS, bundle_of, python

# What the refusal has to name, where no digest is at hand.
DIFFERENCES = {
    "dilation": "dilation=[2, 2]",
    "ceiling": "range=[0.0, 6.0]",
    "slope": "negative_slope=0.2",
    "permute": "dims=[0, 2, 1, 3]",
    "scalar": "with 0.5",
    "function": "Tanh",
    "width": "16]",
    "pool": "kernel_size=[5, 5]",
    "portable_scalar": "with 0.5",
    "portable_slope": "0.2",
}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    result = python(SCRIPTS / "twins.py", cwd=folder)
    assert result.returncode == 0, result.stderr[-3000:]
    return folder


@pytest.mark.parametrize("kind", TWINS)
def test_recording_knows_its_pte_by_the_digest_of_the_whole_file(twins, kind):
    recording, own, other = (twins / f"{kind}-{it}" for it in ("a.fromnode", "a.pte", "b.pte"))
    content = own.read_bytes()
    assert bundle_of(recording).graphs[-1].program.digest == f"{len(content):x}-{zlib.crc32(content):08x}"
    assert fromnode.report(recording, own).pte_bytes == len(content)
    with pytest.raises(BadInputError, match="not made from this recording") as refused:
        fromnode.report(recording, other)
    assert DIFFERENCES.get(kind, "a weight or a constant differs") in str(refused.value)


@pytest.mark.parametrize("source", ["released recording", "etrecord", "pt2"])
@pytest.mark.parametrize("kind", DIFFERENCES)
def test_without_a_digest_scalars_and_parameters_are_compared(twins, kind, source):
    folder, ending = (released(), "fromnode") if source.startswith("released") else (twins, source)
    assert refusal(folder / f"{kind}-a.{ending}", folder / f"{kind}-a.pte") is None
    assert DIFFERENCES[kind] in refusal(folder / f"{kind}-a.{ending}", folder / f"{kind}-b.pte")


def test_stored_pte_is_not_taken_for_one_that_differs_only_in_its_weights(twins, server):
    recording, *ptes = (twins / f"portable_weights-{it}" for it in ("a.fromnode", "a.pte", "b.pte"))
    sent = ([("file", (it.name, it.read_bytes())) for it in (recording, pte)] for pte in ptes)
    assert [server.http.post("/api/models", files=files).status_code for files in sent] == [201, 422]


@pytest.mark.large
@pytest.mark.parametrize("name", ["resnet/pt2e", "convnext/static", "gpt2/dynamic", "vit/pt2e", "llama/quantize_"])
def test_real_model_pairs_with_its_own_files_without_a_digest(name, tmp_path):
    assert own_refusals(corpus()[f"transformers/{name}"](), tmp_path) == {}
