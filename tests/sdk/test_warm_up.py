import gc
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

import roadboard
from roadboard.warm_up import warm_up
from roadboard_cli.demo import obstacle as demo_obstacle
from roadboard_cli.demo import panoptic as demo_panoptic
from tests.support import step
from tests.support.requirements import ROOT


def compiled():
    """What is in memory, whether it came from the cache or not. Other kernels hold those that they call."""
    return {
        f"{each.py_func.__module__}.{each.py_func.__name__}{signature}"
        for each in gc.get_objects()
        if type(each) is CPUDispatcher and each.py_func.__module__.startswith("roadboard.")
        for signature in each.signatures
    }


def use_as_usual(folder):
    def evaluate(truth, submission, resize=False):
        roadboard.check(truth, submission, resize=resize)
        result = roadboard.score(truth, submission, resize=resize)
        roadboard.write_report(truth, submission, result, folder / "report.html")

    for demo in (demo_panoptic.CHALLENGE, demo_obstacle.CHALLENGE):
        (labels := folder / demo.slug).mkdir()
        demo.write_labels(split := next(iter(demo.splits)), labels)
        truth = roadboard.import_labels(demo.import_format, labels, folder / f"{demo.slug}-truth")
        demo.sample.write(split, folder / "sample.binproto")
        evaluate(truth, folder / "sample.binproto")

    rng = np.random.default_rng(0)
    for dtype in ("float16", "float32"):
        for shape in ((180, 320), (45, 80)):
            for sequence, frame in (each.key for each in truth.frames):
                (maps := folder / f"{dtype}-{shape[0]}").joinpath(sequence).mkdir(parents=True, exist_ok=True)
                np.save(maps / sequence / frame, rng.normal(size=shape).astype(dtype))
            roadboard.pack(maps, folder / "packed.binproto", resize=(resize := shape[0] < 180))
            evaluate(truth, maps, resize)
            evaluate(truth, folder / "packed.binproto")
        metric = roadboard.ObstacleMetric()
        metric.update(rng.random((2, 40, 60)).astype(dtype), rng.integers(0, 2, (2, 40, 60)), sequence="clip")
        metric.compute()

    metric = roadboard.PanopticMetric()
    metric.update(*rng.integers(1, 9, (4, 40, 60)), sequence="clip")
    metric.compute()
    evaluate(
        step.prepare(folder / "step", step.street(2)),
        step.save(folder / "mine", step.street(2, shift=2, car_ids=(1, 2, 3))),
    )


@pytest.mark.slow
def test_usual_inputs_compile_nothing_after_it(tmp_path):
    """In a new process, where no other test has loaded a kernel."""
    command = [sys.executable, "-m", __name__, tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


@pytest.mark.slow
def test_only_a_terminal_is_told_of_compiling_and_only_once(tmp_path):
    program = (
        "import numpy as np; from roadboard.tracks.panoptic.field_counts import count_fields\n"
        "count_fields(np.zeros(0, np.uint8)); count_fields(np.frombuffer(b'', np.uint8))"
    )

    def run(cache, stderr):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return subprocess.run([sys.executable, "-c", program], env=env, stderr=stderr, check=True).stderr

    assert run("piped", subprocess.PIPE) == b""
    screen, terminal = pty.openpty()
    for cache in ("piped", "new"):
        run(cache, terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        [line] = shown.read(4096).splitlines()
    assert line.startswith(b"Compiling")


if __name__ == "__main__":
    warm_up()
    ready = compiled()
    assert ready
    use_as_usual(Path(sys.argv[1]))
    for lacking in sorted(compiled() - ready):
        print(lacking)
