"""AsRO's size through a site with default settings, against scikit-learn's average_precision_score alone."""

import argparse
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import sqlalchemy as sa
from sklearn.metrics import average_precision_score

import roadboard
from benchmarks import asro_workload
from benchmarks.measuring import machine, peak_megabytes_of
from benchmarks.sites import add_large_split, installed, teams_of
from roadboard.tracks.obstacle.bilinear import Resizing
from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard_server.jobs.models import Job
from tests.support.processes import descendants


def baseline_seconds_per_pixel(sequences: int, frames: int) -> float:
    """CPU time, on one enlarged frame of each sequence, pooled in memory."""
    resizing, labels, scores = Resizing(asro_workload.MAP_SIZE, asro_workload.FRAME_SIZE), [], []
    for number in range(sequences):
        *_, (runs, small) = asro_workload.sequence(number, 1 + 7 * number % frames)
        scores.append(resizing.scores(ScoreMap(small), 0, runs.starts, runs.ends))
        labels.append(np.repeat(runs.components != ROAD, runs.ends - runs.starts))
    pooled, start = (np.concatenate(labels), np.concatenate(scores)), time.process_time()
    average_precision_score(*pooled)
    return (time.process_time() - start) / len(pooled[0])


def scratch_bytes(process: psutil.Process) -> int:
    """Its open files that have no name."""
    files = Path(f"/proc/{process.pid}/fd").iterdir()
    return sum(status.st_size for status in map(Path.stat, files) if not status.st_nlink)


def watch(site: Any, server: Any) -> dict[tuple[int, str], dict[str, float]]:
    """Samples each of the worker's children until both jobs have ended."""
    seen: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    with site.world() as world:
        while True:
            for child in descendants(server, "_child"):
                with suppress(psutil.Error, OSError, IndexError):
                    now = {
                        "peak MB": peak_megabytes_of(Path(f"/proc/{child.pid}/status").read_text()),
                        "scratch GB": scratch_bytes(child) / 1e9,
                        "CPU s": sum(child.cpu_times()[:2]),
                        "wall s": time.time() - child.create_time(),
                    }
                    own = seen[child.pid, child.name()]
                    own |= {name: max(value, own.get(name, 0)) for name, value in now.items()}
            with world.site.db.read() as session:
                jobs = session.execute(sa.select(Job.kind, Job.state, Job.seconds).order_by(Job.id)).all()
            if not any(state in ("queued", "running") for _, state, _ in jobs):
                print(
                    "Jobs:",
                    ", ".join(f"{kind} {state} in {seconds or 0:.0f} s" for kind, state, seconds in jobs),
                )
                return seen
            time.sleep(0.25)


def through_a_site(truth: Path, submission: Path) -> dict[tuple[int, str], dict[str, float]]:
    """On a hidden split."""
    with installed("one-machine") as site:
        add_large_split(site, truth)
        server = site.serve()
        [team] = teams_of(site, 1)
        client, start = roadboard.Client(str(site.client.base_url), team.token), time.perf_counter()
        report = client.submit("pvps/large", submission)
        print(f"Validated and uploaded in {time.perf_counter() - start:.0f} s", flush=True)
        seen = watch(site, server)
        report = client.report(report["id"])
        assert report["metrics"], report
        print(report["metrics"])
        return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=12)
    parser.add_argument("--frames", type=int, default=1040, help="in each sequence")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        submission = Path(folder, "maps.binproto")
        truth = asro_workload.write(Path(folder, "truth"), submission, arguments.sequences, arguments.frames)
        with truth.reader() as reader:
            counts = [Labels.from_bytes(reader.read(n)).pixel_counts() for n in range(len(truth.frames))]
        road, obstacle = np.sum(counts, axis=0).tolist()
        print(f"{machine()}; {len(counts):,} frames, {road:,} road and {obstacle:,} obstacle pixels")
        print(f"File: {submission.stat().st_size / 1e9:.2f} GB", flush=True)
        seen = through_a_site(truth.path, submission)
    for (_, module), figures in seen.items():
        print(module, ", ".join(f"{value:,.1f} {name}" for name, value in figures.items()))
    baseline = (road + obstacle) * baseline_seconds_per_pixel(arguments.sequences, arguments.frames)
    ours = sum(figures["CPU s"] for figures in seen.values())
    print(f"scikit-learn, scaled from a sample: {baseline:,.0f} CPU s, {baseline / ours:.1f}x theirs")


if __name__ == "__main__":
    main()
