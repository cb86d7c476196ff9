"""fromnode beside Netron, Model Explorer and a stock script, interleaved in one run: make bench"""

import argparse
import subprocess
import sys

from playwright.sync_api import sync_playwright

from benchmarks import drawing, lineage, lowering
from benchmarks.figures import report
from tests.support.browser import launch

PARTS = ("drawing", "lineage", "lowering", "newest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "benchmarks.models"], check=True, capture_output=True)
    try:
        if "drawing" in options.parts:
            with sync_playwright() as playwright:
                offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
                browser = launch(playwright, offline, "--enable-unsafe-swiftshader")
                for _ in range(options.runs):
                    drawing.run_once(browser)
        if "lineage" in options.parts:
            lineage.run(options.runs)
        for _ in range(options.runs):
            if "lowering" in options.parts:
                lowering.run_once()
            if "newest" in options.parts:
                lowering.run_once_on_newest()
    finally:
        report([*drawing.targets(), *lineage.targets(), *lowering.targets()])


if __name__ == "__main__":
    main()
