"""The product, installed outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import fastapi
import pytest

from tests.support.browser import click, marked, ready
from tests.support.preloading import OWN_IMPORT
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True, cwd="/").stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize(
    "source", [wheel, pytest.param(lambda _: f"git+file://{ROOT}", marks=pytest.mark.large)], ids=["wheel", "git URL"]
)
def test_installed_product_does_the_main_job(page, tmp_path, source):
    home = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", home)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", source(tmp_path))
    # The dependencies are borrowed, to spare a second torch. Their .pth files, which point to the checkout, are not.
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "dependencies.pth").write_text(str(Path(fastapi.__file__).parents[1]))
    assert run(home / "bin/python", "-c", "import fromnode; print(fromnode.__file__)").startswith(str(home))

    with Server(tmp_path / "data", command=[home / "bin/fromnode"], env=OWN_IMPORT) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Conv net").click()
        ready(page)
        click(page, "edge", "aten_convolution_default")
        assert marked(page, "exported", "counterpart") == {"conv2d"}
