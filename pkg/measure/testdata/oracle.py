#!/usr/bin/env python3
"""Write oracle.json: made-up rows and answers, with their figures by scikit-learn, SciPy and score.py.

Run it from this folder. It needs NumPy, SciPy and scikit-learn; the file records their versions.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy
import sklearn
from scipy import spatial, stats
from sklearn import metrics

sys.dont_write_bytecode = True
sys.path.insert(0, "../../../bench/yardstick")
import score  # noqa: E402

USERS, ITEMS, TOP = 24, 40, 10
random = np.random.default_rng(1)
train, test, lists = [], [], ({}, {})
for user in range(USERS):
    order = [f"i{item:02}" for item in random.permutation(ITEMS)]
    trained = 0 if user == 0 else int(random.integers(3, 12))  # user 0 is a visitor
    held = order[trained : trained + int(random.integers(1, 28))]
    train += [(f"u{user:02}", item, int(random.integers(1, 6))) for item in order[:trained]]
    test += [(f"u{user:02}", item, int(random.integers(1, 6))) for item in sorted(held)]
    for listed in lists:
        listed[f"u{user:02}"] = random.permutation(order[trained:])[:TOP].tolist()
actual = np.array([rating for _, _, rating in test], dtype=float)
predicted = [np.round(np.clip(1.5 + actual / 2 + random.normal(0, noise, len(test)), 1, 5), 2) for noise in (0.6, 0.7)]


def by_scorer(metric, header, rows):
    with tempfile.TemporaryDirectory() as name:
        folder, full = Path(name), ["user", "item", "rating"]
        for file, head, body in (("train", full, train), ("test", full, test), ("out", header, rows)):
            with (folder / f"{file}.csv").open("w", newline="") as out:
                csv.writer(out).writerows([head, *body])
        return metric(folder, folder / "out.csv")


threshold = np.median([rating for _, _, rating in train])
likes = {}
for user, item, rating in test:
    if rating >= threshold and user != "u00":
        likes.setdefault(user, set()).add(item)
catalogue = [f"i{item:02}" for item in range(ITEMS)]


def per_user(listed, metric):
    """Apply a metric to each user's likes and scores, both over the catalogue."""
    return np.array([
        metric([item in liked for item in catalogue], [TOP - top.index(item) if item in top else 0 for item in catalogue])
        for user, liked in likes.items()
        for top in [listed[user]]
    ])


def average_precision(liked, scores):
    """scikit-learn's, over the list alone, rescaled from the hits to the most hits possible."""
    hits, ranks = zip(*[pair for pair in zip(liked, scores) if pair[1]])
    return metrics.average_precision_score(hits, ranks) * sum(hits) / min(sum(liked), TOP) if any(hits) else 0.0


def margin(samples):
    interval = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    return (interval.high - interval.low) / 2


def bootstrap(statistic):
    return stats.bootstrap((actual, predicted[0]), statistic, paired=True, vectorized=False, n_resamples=4000,
                           method="percentile", random_state=random).standard_error


ndcg = [per_user(listed, lambda liked, scores: metrics.ndcg_score([liked], [scores], k=TOP)) for listed in lists]
squared = [(p - actual) ** 2 for p in predicted]
liked, called = actual >= threshold, predicted[0] >= threshold
holders = {item: sum(row[1] == item for row in train) for item in catalogue}
exact = {
    "score.py rmse": by_scorer(score.rmse, ["user", "item", "rating"], [(*row[:2], p) for row, p in zip(test, predicted[0])]),
    "score.py ndcg": by_scorer(score.ndcg, ["user", "item"], [(user, item) for user, top in lists[0].items() for item in top]),
    "rmse": metrics.root_mean_squared_error(actual, predicted[0]),
    "rmse gain": metrics.root_mean_squared_error(actual, predicted[1]) - metrics.root_mean_squared_error(actual, predicted[0]),
    "rmse p": stats.ttest_rel(squared[1], squared[0]).pvalue,
    "mse": metrics.mean_squared_error(actual, predicted[0]),
    "mae": metrics.mean_absolute_error(actual, predicted[0]),
    "mae margin": margin(abs(predicted[0] - actual)),
    "pearson": stats.pearsonr(actual, predicted[0]).statistic,
    "cosine": 1 - spatial.distance.cosine(actual, predicted[0]),
    "precision": metrics.precision_score(liked, called),
    "recall": metrics.recall_score(liked, called),
    "f": metrics.f1_score(liked, called),
    "f calling all": metrics.f1_score(liked, np.ones_like(liked)),
    "ndcg": ndcg[0].mean(),
    "ndcg gain margin": margin(ndcg[0] - ndcg[1]),
    "ndcg p": stats.ttest_rel(*ndcg).pvalue,
    "list precision": per_user(lists[0], lambda liked, scores: metrics.precision_score(liked, np.sign(scores))).mean(),
    "list recall": per_user(lists[0], lambda liked, scores: metrics.recall_score(liked, np.sign(scores))).mean(),
    "map": per_user(lists[0], average_precision).mean(),
    "hit rate": np.mean([not liked.isdisjoint(lists[0][user]) for user, liked in likes.items()]),
    "items listed": len({item for user in likes for item in lists[0][user]}),
    # USERS counts those with training rows, and one more.
    "novelty": np.mean([-np.log2((holders[item] + 1) / USERS) for user in likes for item in lists[0][user]]),
}
standard_errors = {
    "rmse": bootstrap(metrics.root_mean_squared_error),
    "pearson": bootstrap(lambda x, y: stats.pearsonr(x, y).statistic),
    "cosine": bootstrap(spatial.distance.cosine),
    "f": bootstrap(lambda x, y: metrics.f1_score(x >= threshold, y >= threshold)),
}
parts = {
    "made_with": f"NumPy {np.__version__}, SciPy {scipy.__version__}, scikit-learn {sklearn.__version__}",
    "exact": exact,
    "bootstrapped": standard_errors,
    "train": [" ".join(map(str, row)) for row in train],
    "test": [" ".join(map(str, row)) for row in test],
    "predicted": [p.tolist() for p in predicted],
    "lists": lists,
}
Path("oracle.json").write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(part)}' for name, part in parts.items()) + "\n}\n")
