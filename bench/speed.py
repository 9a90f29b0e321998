"""Speed on MovieLens-1M, as ratios to peers in the same run. Both sides use all cores unless noted."""

import json
import shutil
import statistics
from collections.abc import Callable

from harness import YARDSTICK, Harness, Table, run


def median(measure: Callable[[], float], runs: int = 3) -> float:
    return statistics.median(measure() for _ in range(runs))


def ratio(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [work, f"{ours:.2f} s", peer, f"{theirs:.2f} s", f"{theirs / ours:.1f}×"]


def fits(h: Harness) -> Table:
    yield ["Work", "Usher", "Peer", "Its time", "Ratio"]
    split = h.split("ml-1m")

    def one_fit(*args: str) -> float:
        return median(lambda: float(run("fit", split / "train.csv", *args).output))

    def peer(name: str, figure: str = "fit_s") -> float:
        return median(lambda: h.peer(name, split)[figure])

    def fast_fits() -> float:
        models = map(json.loads, h.train(split, "--preset", "fast").output.splitlines())
        return sum(model["seconds"] for model in models if model["rmse"] is not None)

    fast = median(fast_fits)
    libmf = f"libmf, RMSE {h.peer('libmf', split, 'rmse')['rmse']:.4f}"
    yield ratio(f"`--preset fast`: both fits of its rating models, RMSE {h.rmse(split):.4f}", fast, libmf, peer("libmf"))
    ours = median(lambda: h.train(split, "--preset", "fast").seconds)
    yield ratio("`--preset fast`: the whole command, with reading, ranking models and validation", ours, "libmf's fit", peer("libmf"))
    epoch = one_fit("deepcf", "optimizer=adam", "epochs=5", "factors=32", "widths=64,32,16", "batch=256") / 5
    yield ratio("An Adam epoch of the three networks", epoch, "torch-deepcf", peer("torch-deepcf", "epoch_s"))
    svd = one_fit("svd", "fill=item-mean", "shrink=0", "rank=16", "rounds=20")
    yield ratio("`svd`, rank 16, 20 rounds", svd, "sklearn-iterative-svd", peer("sklearn-iterative-svd"))
    yield ratio("`ease`, all items", one_fit("ease", "items=-1"), "ease", peer("ease"))
    knn = h.peer("surprise-knn", split)
    for name in ("cfp", "hrs1", "hrs2"):
        ours = median(lambda: h.train(split, *h.movies, "--models", name).seconds + h.predict(split, "--model", name).seconds)
        yield ratio(f"`{name}`: whole `train` and `predict` commands", ours, "surprise-knn", knn["fit_s"] + knn["predict_s"])


def whole_run(h: Harness) -> Table:
    yield ["Work", "Usher", "Peer", "Its time", "Ratio"]
    split = h.split("ml-1m")
    ours = h.train(split, *h.movies)
    peer = h.peer("surprise-svdpp", split, "rmse")
    work = f"Default `train`, whole process, RMSE {h.rmse(split):.4f}, {ours.peak_bytes / 1e6:.0f} MB"
    yield ratio(work, ours.seconds, f"surprise-svdpp's fit, RMSE {peer['rmse']:.4f}", peer["fit_s"])


def top_n(h: Harness) -> Table:
    yield ["Exact top-10, one thread", "Usher", "faiss", "Ratio"]
    ours, theirs = run("topn"), run(h.work / "faiss/bin/python", YARDSTICK / "topn.py")
    for a, b in zip(*(map(json.loads, side.output.splitlines()) for side in (ours, theirs))):
        yield [f"{a['items']:,} items", f"{a['single_us']:,.0f} µs", f"{b['single_us']:,.0f} µs", f"{b['single_us'] / a['single_us']:.1f}×"]


def serving(h: Harness) -> Table:
    h.train(h.split("ml-1m"), *h.movies)
    yield run("load", "speed", "--store", h.snapshot).output


def stress(h: Harness) -> Table:
    store = h.work / "store"
    shutil.rmtree(store, ignore_errors=True)
    for seed in (1, 2):
        run("usher", "train", "--ratings", h.split("ml-1m") / "train.csv", *h.movies, "--store", store, "--seed", seed)
    for mode in ("overload", "swaps"):
        yield run("load", mode, "--store", store).output
