#!/usr/bin/env python3
"""Run suites of comparisons and print each as a Markdown table. bench/run sets up the environment."""

import argparse
import os
from pathlib import Path

import accuracy
import breadth
import scale
import speed
from harness import Harness

SUITES = {
    "papers": accuracy.papers,
    "accuracy": accuracy.defaults,
    "fold-in": accuracy.fold_in,
    "speed": speed.fits,
    "whole-run": speed.whole_run,
    "top-n": speed.top_n,
    "serving": speed.serving,
    "stress": speed.stress,
    "calls": breadth.calls,
    "commands": breadth.commands,
    "scale": scale.many_ratings,
    "wide": scale.many_ids,
    "skew": scale.skew,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; the default is all")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    harness = Harness(args.work, Path(os.environ.get("USHER_TEST_DATA", args.work / "data")))
    for name in args.suites or SUITES:
        print(f"\n## {name}\n")
        for number, row in enumerate(SUITES[name](harness)):
            if isinstance(row, str):
                print(row, flush=True)
                continue
            print("| " + " | ".join(row) + " |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
