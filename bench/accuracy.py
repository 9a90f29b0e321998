"""Accuracy with default options, scored by the yardstick."""

import csv
import json
import random
import shutil
import statistics
import urllib.request
from collections import defaultdict

from harness import DATA_SETS, Harness, Table


def papers(h: Harness) -> Table:
    yield ["Model", "Split", "RMSE"]
    for label, tenths, models, flags in [
        ("90/10", 1, ["baseline", "svd"], []),
        ("60/40", 4, ["baseline", "hrs1", "hrs2", "cfp"], []),
        ("60/40, formula as printed", 4, ["hrs1", "hrs2", "cfp"], [f"--set={m}.formula=printed" for m in ("hrs1", "hrs2", "cfp")]),
    ]:
        split = h.split("ml-1m", test_tenths=tenths)
        h.train(split, *h.movies, "--models", ",".join(models), *flags)
        for model in models:
            yield [f"`{model}`", label, f"{h.rmse(split, '--model', model):.4f}"]


def defaults(h: Harness) -> Table:
    yield ["Data", "RMSE", "Best peer", "Gain", "`deepcf`", "NDCG@10", "Best peer", "Gain"]
    gains: dict[str, list[float]] = defaultdict(list)

    def against(name: str, metric: str, ours: float, peers: dict[str, float]) -> list[str]:
        best = (min if metric == "rmse" else max)(peers, key=peers.__getitem__)
        gain = (ours / peers[best] - 1) * (-1 if metric == "rmse" else 1)
        if name != "ml-1m":
            gains[metric].append(gain)
        return [f"{ours:.4f}", f"{peers[best]:.4f} {best}", f"{gain:.1%}"]

    for name, seed in [("ml-1m", 1), ("ml-1m", 2), *((name, 0) for name in DATA_SETS)]:
        split = h.split(name, seed)
        h.train(split, *(h.movies if name == "ml-1m" else []))
        rating = [""] * 4
        if "--implicit" not in DATA_SETS[name]:
            peers = {peer: h.peer(peer, split, "rmse")["rmse"] for peer in ("libmf", "surprise-svd")}
            peers["baseline"] = h.rmse(split, "--model", "baseline")
            rating = [*against(name, "rmse", h.rmse(split), peers), f"{h.rmse(split, '--model', 'deepcf'):.4f}"]
        peers = {peer: h.peer(peer, split, "ndcg")["ndcg"] for peer in ("ease", "pure-svd", "popular")}
        yield [f"{name}, seed {seed}" if name == "ml-1m" else name, *rating, *against(name, "ndcg", h.ndcg(split), peers)]
    rmse, ndcg = (f"{statistics.mean(gains[metric]):.1%}" for metric in ("rmse", "ndcg"))
    yield ["Mean, without ml-1m", "", "", rmse, "", "", "", ndcg]


def fold_in(h: Harness) -> Table:
    """Every tenth user is left out of training, and their ratings are sent in the request instead."""
    yield ["The users' ratings", "RMSE", "NDCG@10"]
    whole, folder = h.split("ml-1m"), h.work / "splits" / "fold-in"
    rows = {name: list(csv.reader((whole / f"{name}.csv").open())) for name in ("train", "test", "pairs")}
    strangers = set(sorted({row[0] for row in rows["train"][1:]})[::10])
    shutil.rmtree(folder, ignore_errors=True)
    scored, without = folder / "scored", folder / "without"
    for target, name, keep in [
        (scored, "train", lambda user: True),
        (scored, "test", strangers.__contains__),
        (scored, "pairs", strangers.__contains__),
        (without, "train", lambda user: user not in strangers),
    ]:
        target.mkdir(parents=True, exist_ok=True)
        with (target / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[name][0], *(row for row in rows[name][1:] if keep(row[0]))])

    h.train(scored, *h.movies)
    yield ["Trained in", f"{h.rmse(scored):.4f}", f"{h.ndcg(scored):.4f}"]

    history, asked = defaultdict(list), defaultdict(list)
    for user, item, rating, _ in sorted(rows["train"][1:], key=lambda row: int(row[3])):
        history[user].append({"item_id": item, "rating": float(rating)})
    for user, item in rows["pairs"][1:]:
        asked[user].append(item)
    h.train(without, *h.movies)
    with h.server() as address:

        def call(route: str, **body) -> dict:
            request = urllib.request.Request(f"http://{address}/v1/{route}", json.dumps(body).encode(), {"Content-Type": "application/json"})
            return json.load(urllib.request.urlopen(request))

        for label, choose, model in [
            ("All in the request", list, ""),
            ("Five at random", lambda rows: random.Random(0).sample(rows, 5), ""),
            ("The earliest five", lambda rows: rows[:5], ""),
            ("None: item averages and `popular`", lambda rows: [], "popular"),
        ]:
            ratings, lists = ["user,item,rating"], ["user,item"]
            for user in sorted(strangers & asked.keys()):
                recent, seen = choose(history[user]), [entry["item_id"] for entry in history[user]]
                predictions = call("predict", recent_ratings=recent, item_ids=asked[user])["predictions"]
                ratings += [f"{user},{item},{p['rating']}" for item, p in zip(asked[user], predictions)]
                items = call("recommend", recent_ratings=recent, model=model, filter={"exclude_item_ids": seen})["items"]
                lists += [f"{user},{item['item_id']}" for item in items]
            rmse, ndcg = h.score("rmse", scored, "\n".join(ratings)), h.score("ndcg", scored, "\n".join(lists))
            yield [label, f"{rmse:.4f}", f"{ndcg:.4f}"]
