"""Splits, and the running and scoring of Usher and its peers."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

YARDSTICK = Path(__file__).parent / "yardstick"

# Each data set's ratings file, and the flags that split.py needs for it.
DATA_SETS = {
    "ml-1m": ["ml-1m/ratings.dat"],
    "ml-100k": ["ml-100k/u.data", "--sep", "ws"],
    "ml-latest-small": ["ml-latest-small/ratings.csv", "--sep", ",", "--header"],
    "movietweetings-100k": ["movietweetings-100k/ratings.dat"],
    "filmtrust": ["filmtrust/ratings.txt", "--sep", "ws"],
    "amazon-toy": ["amazon-toy/rating.txt", "--sep", ","],
    "jester-1": ["jester-1/ratings.csv.gz", "--sep", ",", "--header"],
    "book-crossing": ["book-crossing/explicit/BX-Ratings.csv", "--sep", ",", "--header"],
    "lastfm-2k": ["lastfm-2k/user_artists.dat", "--sep", "ws", "--header", "--implicit"],
}

Table = Iterator[list[str] | str]  # rows, the first of them the header; or plain text
Argument = str | Path | int


@dataclass
class Finished:
    output: str
    seconds: float
    peak_bytes: int


# A child's peak RSS starts from its parent's, so each command gets a small parent of its own.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(code)
"""


def run(*command: Argument) -> Finished:
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as out:
        process = subprocess.run([sys.executable, "-S", "-c", METER, *words], stdout=out, stderr=subprocess.PIPE, text=True)
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{process.stderr}")
        seconds, kibibytes = process.stderr.split()[-2:]
        out.seek(0)
        return Finished(out.read(), float(seconds), int(kibibytes) * 1024)


@dataclass
class Harness:
    work: Path
    data: Path

    @property
    def snapshot(self) -> Path:
        """The file that the last train wrote."""
        return self.work / "snapshot"

    @property
    def movies(self) -> list[Argument]:
        return ["--items", self.data / "ml-1m/movies.dat"]

    def split(self, name: str, seed: int = 0, test_tenths: int = 1) -> Path:
        file, *flags = DATA_SETS[name]
        return self.split_file(self.data / file, f"{name}-{seed}-{test_tenths}", *flags, "--seed", seed, "--test-tenths", test_tenths)

    def split_file(self, ratings: Path, name: str, *flags: Argument) -> Path:
        folder = self.work / "splits" / name
        if not (folder / "pairs.csv").exists():
            run(sys.executable, YARDSTICK / "split.py", ratings, folder, *flags)
        return folder

    def train(self, split: Path, *flags: Argument) -> Finished:
        return run("usher", "train", "--ratings", split / "train.csv", "--output", self.snapshot, *flags)

    def predict(self, split: Path, *flags: Argument) -> Finished:
        return run("usher", "predict", "--store", self.snapshot, "--pairs", split / "pairs.csv", "--format", "csv", *flags)

    @contextmanager
    def server(self) -> Iterator[str]:
        """Serve the snapshot, and yield the HTTP address."""
        flags = ["--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0", "--log-format", "json"]
        with subprocess.Popen(["usher", "serve", "--store", self.snapshot, *flags], stderr=subprocess.PIPE) as process:
            try:
                address = json.loads(process.stderr.readline())["http"]
                process.stderr.readline()  # the snapshot has loaded
                yield address
            finally:
                process.terminate()

    def rmse(self, split: Path, *flags: Argument) -> float:
        return self.score("rmse", split, self.predict(split, *flags).output)

    def ndcg(self, split: Path, *flags: Argument) -> float:
        lists = run("usher", "recommend", "--store", self.snapshot, "--all-users", "--format", "csv", *flags)
        return self.score("ndcg", split, lists.output)

    def score(self, metric: str, split: Path, answers: str) -> float:
        (self.work / "answers.csv").write_text(answers)
        return float(run(sys.executable, YARDSTICK / "score.py", metric, split, self.work / "answers.csv").output)

    def peer(self, name: str, split: Path, metric: str | None = None, scored: Path | None = None) -> dict[str, float]:
        """The peer's timings and, if a metric is named, its score."""
        answers = self.work / "peer.csv"
        figures = json.loads(run(sys.executable, YARDSTICK / "peers.py", name, split, answers).output)
        if metric:
            figures[metric] = self.score(metric, scored or split, answers.read_text())
        return figures
