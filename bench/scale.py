"""Default options on generated data that is large, wide or lopsided."""

import csv
import shutil
from pathlib import Path

from harness import Harness, Table, run


def generated(h: Harness, users: int, items: int, ratings: int) -> Path:
    folder = h.work / "generated" / f"{users}-{items}-{ratings}"
    if not (folder / "ratings.csv").exists():
        run("usher", "generate", "--force", "--output", folder, "--users", users, "--items", items, "--ratings", ratings)
    return folder


def with_test_rows(folder: Path, one_user_in: int) -> Path:
    """Hold out every tenth row of a sample of the users. The yardstick's scripts keep all rows in memory,
    so the folder `scored` holds those users' rows alone."""
    scored = folder / "scored"
    if not scored.exists():
        partial = folder / "partial"
        partial.mkdir(exist_ok=True)
        paths = [folder / "ratings.csv", folder / "train.csv", partial / "train.csv", partial / "test.csv", partial / "pairs.csv"]
        source, train, sampled, test, pairs = files = [path.open("r" if path == paths[0] else "w") for path in paths]
        header = next(source)
        for file in files[1:]:
            file.write(header)
        users = set()
        for number, line in enumerate(source):
            user = line[: line.index(",")]
            targets = [train]
            if int(user[1:]) % one_user_in == 0:
                users.add(user)
                targets = [test, pairs] if number % 10 == 0 else [train, sampled]
            for file in targets:
                file.write(line)
        for file in files:
            file.close()
        (partial / "users.txt").write_text("\n".join(sorted(users)))
        shutil.copy(partial / "test.csv", folder / "test.csv")
        partial.rename(scored)
    return scored


def training_row(h: Harness, label: str, folder: Path) -> list[str]:
    finished = h.train(folder, "--items", folder / "items.csv")
    return [label, f"{finished.seconds:.0f} s", f"{finished.peak_bytes / 1e9:.2f} GB", f"{h.snapshot.stat().st_size / 1e6:,.0f} MB"]


def accuracy_cells(h: Harness, folder: Path, scored: Path) -> list[str]:
    def ndcg(*flags: str) -> str:
        lists = run("usher", "recommend", "--store", h.snapshot, "--users", scored / "users.txt", "--format", "csv", *flags)
        return f"{h.score('ndcg', scored, lists.output):.4f}"

    return [f"{h.rmse(scored):.4f}", f"{h.peer('libmf', folder, 'rmse', scored)['rmse']:.4f}", ndcg(), ndcg("--model", "puresvd")]


def many_ratings(h: Harness) -> Table:
    yield ["Users × items, ratings", "Time", "Peak RSS", "Snapshot", "RMSE", "libmf", "NDCG@10", "`puresvd`"]
    for users, items, ratings in [(16_000, 20_000, 2_500_000), (160_000, 60_000, 25_000_000)]:
        folder = generated(h, users, items, ratings)
        scored = with_test_rows(folder, users // 8000)
        yield training_row(h, f"{users:,} × {items:,}, {ratings:,}", folder) + accuracy_cells(h, folder, scored)


def with_one_more_item(folder: Path) -> Path:
    header, *rows = (folder / "items.csv").read_text().splitlines()
    (folder / "more-items.csv").write_text("\n".join([header, *rows, "new" + rows[0], ""]))
    return folder / "more-items.csv"


def many_ids(h: Harness) -> Table:
    yield ["Users × items, ratings", "Time", "Peak RSS", "Snapshot"]
    folder = generated(h, 1_000_000, 1_000_000, 10_000_000)
    with_test_rows(folder, 200)
    yield training_row(h, "1,000,000 × 1,000,000, 10,000,000", folder)
    store = h.work / "store"
    shutil.rmtree(store, ignore_errors=True)
    run("usher", "snapshot", "push", "--store", store, h.snapshot)
    run("usher", "snapshot", "refresh", "--store", store, "--items", with_one_more_item(folder))
    yield run("load", "swaps", "--store", store, "--swaps", 4, "--callers", 4).output
    yield run("load", "calls", "--store", store).output


def skew(h: Harness) -> Table:
    yield ["20,000 × 20,000, 1,000,000", "Time", "Peak RSS", "Snapshot"]
    size = 20_000
    folder = generated(h, size, size, 1_000_000)
    shutil.copy(folder / "ratings.csv", folder / "train.csv")
    yield training_row(h, "As generated", folder)
    with (folder / "train.csv").open("a", newline="") as file:
        for n in range(1, size + 1):
            csv.writer(file, lineterminator="\n").writerows([["avid", f"i{n}", 1 + n % 5, 1_700_000_000], [f"u{n}", "i1", 1 + n % 5, 1_700_000_000]])
    yield training_row(h, "With a user who rated every item, and an item that every user rated", folder)
