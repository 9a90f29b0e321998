"""Every call and every command, on small data and on large, to show which is furthest out of line."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import Argument, Harness, Table, run
from scale import generated, with_one_more_item

SIZES = {"Small": (1_000, 500, 30_000), "Large": (50_000, 30_000, 3_000_000)}


def calls(h: Harness) -> Table:
    h.train(h.split("ml-1m"), *h.movies)
    yield run("load", "calls", "--store", h.snapshot).output


def commands(h: Harness) -> Table:
    yield ["Command", *(f"{label}: {u:,} × {i:,}, {n:,}" for label, (u, i, n) in SIZES.items())]
    columns = [
        {label: run("usher", *label.split(), *rest).seconds for label, *rest in steps(h, generated(h, *size))}
        for size in SIZES.values()
    ]
    for label in columns[0]:
        yield [f"`{label}`", *(f"{column[label]:.2f} s" for column in columns)]


def steps(h: Harness, folder: Path) -> Iterator[list[Argument]]:
    """Each command's label and its further arguments, in an order in which they all succeed."""
    scratch = h.work / "commands"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    data = ["--ratings", folder / "ratings.csv", "--items", folder / "items.csv"]
    store = ["--store", scratch / "store"]
    users, items, ratings = folder.name.split("-")
    yield ["generate", "--output", scratch, "--users", users, "--items", items, "--ratings", ratings]
    yield ["train --dry-run", *data, *store]
    yield ["train --preset fast", *data, "--output", scratch / "fast"]
    yield ["train", *data, *store]
    yield ["predict --user u1 --item i1", *store]
    yield ["predict --pairs", folder / "ratings.csv", *store]
    yield ["recommend --all-users", *store]
    yield ["similar --all-items", *store]
    yield ["evaluate --preset fast", *data, "--report", scratch / "report.html"]
    yield ["tune --grid svd.rank=8,16", *data, "--output", scratch / "tuned.yaml"]
    yield ["study fills", *data]
    yield ["snapshot refresh", "--items", with_one_more_item(folder), *store]
    yield ["snapshot list", *store]
    yield ["snapshot show", *store]
    yield ["snapshot verify", *store]
    yield ["snapshot pull", "--output", scratch / "pulled", *store]
    yield ["snapshot push", scratch / "pulled", "--store", scratch / "other"]
    newest = json.loads(run("usher", "snapshot", "show", *store).output)["id"]
    yield ["snapshot promote", newest, "--channel", "canary", *store]
    yield ["snapshot rollback", *store]
    yield ["snapshot prune", *store]
