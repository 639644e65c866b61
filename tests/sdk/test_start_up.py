"""What a new process loads. benchmarks/commands.py times it."""

import os
import subprocess
import sys

import numpy as np
import pytest

import roadboard
from roadboard_cli.demo import obstacle as demo_obstacle
from roadboard_cli.demo import panoptic as demo_panoptic
from tests.support import step

pytestmark = pytest.mark.slow

COMPILER = {"numba.np.arraymath", "numba.np.polynomial", "scipy.linalg"}
NEVER = COMPILER | {"h5py", "httpx", "jinja2", "pyarrow", "inflate64", "roadboard_cli.admin", "torch"}
LIST_MODULES = (
    "import atexit, sys; atexit.register(lambda: print('MODULES', *sys.modules, file=sys.stderr))\n"
)
COMMAND = "from roadboard_cli.main import main; main()"


def python(program, *arguments, **options):
    command = [sys.executable, "-c", LIST_MODULES + program, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert run.returncode == 0, run.stderr
    return run.stdout, set(run.stderr.rpartition("MODULES")[2].split())


def loaded_when_warm(program, *arguments, **options):
    """A first run may compile."""
    modules = python(program, *arguments, **options)[1]
    return python(program, *arguments, **options)[1] if modules & COMPILER else modules


def test_every_kernel_runs_from_the_cache_without_the_compiler():
    assert not loaded_when_warm(COMMAND, "warm-up") & COMPILER


def test_a_kernel_compiles_beside_a_cached_one(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "import numpy as np\n"
        "from roadboard.util.jit import kernel\n"
        "@kernel\n"
        "def inner(n):\n"
        "    if n < 0: raise ValueError('negative')\n"
        "    return np.ones(n)\n"
        "@kernel\n"
        "def outer(n): return inner(n).sum()\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    use = (
        "from kernels import *; kept = inner(2)\n"
        "try: inner(-1)\n"
        "except ValueError as error: print(error, kept.sum(), len(inner.stats.cache_hits))\n"
    )
    assert python(use, cwd=tmp_path, env=env)[0] == "negative 2.0 0\n"
    printed, modules = python(use, cwd=tmp_path, env=env)
    assert (printed, modules & COMPILER) == ("negative 2.0 1\n", set())
    assert python(use + "print(outer(3)); del kept", cwd=tmp_path, env=env)[0] == "negative 2.0 1\n3.0\n"


def test_cached_code_for_other_types_is_never_run(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from roadboard.util.jit import kernel\n@kernel\ndef first(values): return values[0]\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    use = "import numpy as np; from kernels import *; print([first(np.ones(1, t)) for t in ('i4', 'f4')])"
    assert python(use, cwd=tmp_path, env=env)[0] == "[1, 1.0]\n"
    of_integers, of_floats = sorted(tmp_path.glob("cache/**/*.nbc"))
    of_integers.write_bytes(of_floats.read_bytes())  # As when two processes have both chosen its name.
    assert python(use, cwd=tmp_path, env=env)[0] == "[1, 1.0]\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start-up")
    for name, demo in {"panoptic": demo_panoptic.CHALLENGE, "obstacle": demo_obstacle.CHALLENGE}.items():
        (labels := folder / f"{name}-labels").mkdir()
        demo.write_labels(split := next(iter(demo.splits)), labels)
        roadboard.import_labels(demo.import_format, labels, folder / name)
        demo.sample.write(split, folder / f"{name}.binproto")
    step.prepare(folder / "step", step.street(2)).path.rename(folder / "step-truth")
    step.save(folder / "step-mine", step.street(2, shift=2))
    (folder / "maps/clip").mkdir(parents=True)
    np.save(folder / "maps/clip/0.npy", np.random.default_rng(0).random((20, 30), np.float32))
    (folder / "a.json").write_text(
        python(COMMAND, "score", "panoptic", "panoptic.binproto", "--json", cwd=folder)[0]
    )
    return folder


@pytest.mark.parametrize(
    ("command", "also_unwanted"),
    [
        ("score panoptic panoptic.binproto", {"rich.progress"}),
        ("score obstacle obstacle.binproto --json", {"rich.progress"}),
        ("score step-truth step-mine", set()),
        ("check panoptic panoptic.binproto", set()),
        ("compare panoptic panoptic.binproto panoptic.binproto", set()),
        ("pack maps --out packed.binproto", set()),
        ("import waymo panoptic-labels --out again", set()),
        ("table a.json", {"numba"}),
        ("submit --help", {"numpy"}),
    ],
)
def test_a_command_loads_only_what_it_uses(folder, command, also_unwanted):
    unwanted = loaded_when_warm(COMMAND, *command.split(), cwd=folder) & (NEVER | also_unwanted)
    assert not unwanted


def test_the_package_alone_loads_no_library():
    assert not python("import roadboard")[1] & (NEVER | {"numpy", "rich", "typer"})


def test_a_short_run_still_collects_its_garbage():
    program = (
        "from roadboard_cli.short_runs import *; prepare_for_a_short_run(); import weakref\n"
        "class Loop:\n"
        "    def __init__(self): self.me = self\n"
        "alive = weakref.WeakSet()\n"
        "for _ in range(200_000): alive.add(Loop())\n"
        "print(len(alive))"
    )
    assert int(python(program)[0]) < 10_000
