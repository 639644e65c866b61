import io
import tarfile
from contextlib import ExitStack

import numpy as np
import pytest

import roadboard
from roadboard.model_catalog import FinishedRun, Provenance, WeightsUsed
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import GPU_QUEUE
from roadboard_server.maintenance import sweep
from roadboard_server.operations import cleanup
from roadboard_server.submissions import baseline_runs
from roadboard_worker.jobs.predict import predict
from roadboard_worker.jobs.run_folders import remove_ended_runs, run_folder
from roadboard_worker.process.runner import ChildAbandoned
from tests.support.cards import fake_nvidia_smi
from tests.support.panoptic import zip_bytes
from tests.support.toy_roads import prepare_roads
from tests.support.world import CHALLENGE

ROADS, BASELINES = f"{CHALLENGE}/splits/roads", f"{CHALLENGE}/baselines"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    return prepare_roads(tmp_path_factory.mktemp("split") / "roads").path


def send(organizer, folder, pattern="*", split=ROADS):
    archive = zip_bytes({path.name: path.read_bytes() for path in folder.glob(pattern)})
    assert organizer.request("PUT", f"{split}/truth", content=archive).is_success


def start(organizer, **settings):
    return organizer.do("POST", BASELINES, **{"split": "roads", "model": "random"} | settings)["id"]


def runs(organizer):
    return organizer.do("GET", BASELINES)["runs"]


def claim(world, lease_seconds=60):
    with world.site.db.write() as session:
        return leases.claim_next(session, GPU_QUEUE, "a test", lease_seconds)


def test_a_model_is_listed_as_a_baseline_outside_quota_dates_and_the_final_ranking(world, roads):
    organizer, team = world.organizer, world.team("a")
    send(organizer, roads)
    run_id = start(organizer, seed=7, method="=Chance <b>")
    assert "<code>roadboard worker --queue gpu</code>" in world.page_for(organizer, "/manage/pvps/baselines")
    world.work()
    assert [run["state"] for run in runs(organizer)] == ["queued"]  # No scoring worker takes it.
    world.work([GPU_QUEUE])
    assert [run["state"] for run in runs(organizer)] == ["scoring"]
    assert runs(organizer)[0]["device"] in world.page_for(organizer, "/manage/pvps/baselines")
    world.score_all()
    [entry] = world.visitor.board(ROADS)
    assert (entry["rank"], entry["team"], entry["method"], entry["attempts"]) == (
        1,
        None,
        "=Chance <b>",
        None,
    )
    assert (entry["baseline"]["model"], entry["baseline"]["configuration"]["Seed"]) == ("random", "7")
    assert entry["metrics"]["auroc"] == pytest.approx(0.5, abs=0.02)
    assert team.get(f"{ROADS}/quota").json()["remaining"] == 3
    report = team.report(entry["submission_id"])
    assert (report["baseline"], report["sequences"], report["is_own"]) == (entry["baseline"], None, False)
    assert team.post(f"/api/v1/submissions/{report['id']}/withdraw").status_code == 403
    for page in ("/challenges/pvps/roads", f"/submissions/{report['id']}"):
        text = world.visitor.get(page).text
        assert '<span class="tag">baseline</span>' in text
        assert "anonymous</i>" not in text
        assert "<b>" not in text.partition("=Chance")[2][:9]
    assert world.visitor.get(f"{ROADS}/leaderboard.csv").text.rstrip().count(",random,") == 1
    assert "& baseline &" in world.visitor.get(f"{ROADS}/leaderboard.tex").text
    assert "=Chance &lt;b&gt;" in world.page_for(organizer, "/manage/pvps/baselines")
    assert "nothing to rank" in organizer.post(f"{ROADS}/finalize").text
    organizer.do("DELETE", f"{BASELINES}/{run_id}")
    assert (world.visitor.board(ROADS), runs(organizer)[0]["state"]) == ([], "removed")


@on_sqlite
def test_what_cannot_run_is_refused_with_the_reason(world, roads):
    organizer = world.organizer
    send(organizer, roads, "[tl]*")

    def refusal(**settings):
        return organizer.post(BASELINES, json={"split": "roads", "model": "random"} | settings).json()[
            "detail"
        ]

    assert "--images" in refusal()
    send(organizer, roads)
    assert "Choose from: random" in refusal(model="oracle")
    assert "is for the obstacle track" in refusal(split="test")
    assert "roadboard models train cc-sam2" in refusal(model="cc-sam2")
    assert "from 32 to 8,192" in refusal(model="energy", width=10**6)
    for weights in (str(roads), "../blobs", "a/../..", "~/weights", "..", "a/b@../c"):
        assert "the workers' weights folder" in refusal(model="cc-sam2", weights=weights)
    (world.site.settings.data_dir / "weights/leer (Ü 2)").mkdir(parents=True)
    start(organizer, model="random", weights=" ")
    organizer.do("DELETE", f"{BASELINES}/{runs(organizer)[0]['id']}")
    start(organizer, model="cc-sam2", weights="leer (Ü 2)")
    world.work([GPU_QUEUE])
    assert [(run["state"], (run["error"] or "")[:30]) for run in runs(organizer)] == [
        ("failed", "leer (Ü 2) has no model.safete"),
        ("removed", ""),
    ]
    assert "Dismiss" in world.page_for(organizer, "/manage/pvps/baselines")
    organizer.do("DELETE", f"{BASELINES}/{runs(organizer)[0]['id']}")
    assert (runs(organizer)[0]["state"], world.stored_files()) == ("removed", [])


def test_a_name_has_one_run_on_a_board_and_one_set_of_weights_on_the_combined_one(world, roads, tmp_path):
    organizer, file = world.organizer, tmp_path / "file"
    with roadboard.ObstacleWriter(file) as writer:
        for frame in roadboard.open_truth(roads).frames:
            writer.add(*frame.key, np.eye(frame.height, frame.width, dtype=np.float32))
    for split in ("roads", "more"):
        send(organizer, roads, split=f"{CHALLENGE}/splits/{split}")
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["roads", "more"]})

    def run(split, sha256):
        run_id, provenance = start(organizer, split=split), Provenance("dvis", [WeightsUsed("w", sha256)], {})
        baseline_runs.record_predictions(
            world.site, claim(world), file, FinishedRun("DVIS", provenance, True, False)
        )
        world.score_all()
        return run_id

    def seen():
        combined = world.visitor.do("GET", f"{CHALLENGE}/combined")["entries"]
        return [run["state"] for run in runs(organizer)], len(combined)

    run("more", "a")
    run("roads", "a")
    assert seen() == (["scored", "scored"], 1)
    other_weights = run("roads", "b")
    assert seen() == (["scored", "replaced", "scored"], 0)
    organizer.do("DELETE", f"{BASELINES}/{other_weights}")
    assert seen() == (["removed", "scored", "scored"], 1)


@on_sqlite
def test_a_model_leaves_the_disks_reserve_free(make_world, roads):
    world = make_world()
    send(world.organizer, roads)
    start(world.organizer)
    make_world(disk_reserve=1 << 60).work([GPU_QUEUE])
    [run] = runs(world.organizer)
    assert (run["state"], world.stored_files()) == ("failed", [])
    assert "there is disk room for 0 bytes" in run["error"]


def test_a_lost_run_is_tried_again_and_only_the_present_attempt_counts(make_world, roads, tmp_path):
    world = make_world(max_attempts=2)
    organizer, file = world.organizer, tmp_path / "file"
    send(organizer, roads)
    run_id = start(organizer)
    for _ in range(2):
        lost = claim(world, lease_seconds=-1)
        sweep(world.site)
    assert (runs(organizer)[0]["state"], runs(organizer)[0]["error"]) == (
        "failed",
        "The lease of worker a test ran out.",
    )
    assert [(job["id"], job["kind"]) for job in organizer.do("GET", f"{CHALLENGE}/jobs")["jobs"]] == [
        (run_id, "predict")
    ]
    assert "Running a reference model" in world.page_for(organizer, "/manage/pvps/jobs")
    organizer.do("POST", f"{CHALLENGE}/jobs/{run_id}/retry")
    present = claim(world)
    file.write_bytes(b"predictions")
    baseline_runs.record_predictions(world.site, lost, file, {})
    assert (runs(organizer)[0]["state"], world.stored_files()) == ("running", [])
    organizer.do("DELETE", ROADS)
    baseline_runs.record_predictions(world.site, present, file, {})
    assert (runs(organizer), world.stored_files()) == ([], [])


@on_sqlite
def test_images_outlast_a_new_truth_stay_out_of_downloads_and_go_with_their_split(world, roads, monkeypatch):
    organizer = world.organizer
    monkeypatch.setattr(cleanup, "YOUNGEST_ORPHAN", -cleanup.YOUNGEST_ORPHAN)
    send(organizer, roads)
    send(organizer, roads, "[tl]*")
    assert start(organizer)
    with tarfile.open(fileobj=io.BytesIO(organizer.get(f"{ROADS}/truth").content)) as download:
        assert [name.rpartition("/")[2] for name in download.getnames()] == ["truth.json", "labels.bin"]
    assert list(cleanup.clean_up(world.site, is_dry_run=False)) == []
    organizer.do("DELETE", ROADS)
    assert not [blob for blob in world.site.blobs.listing() if blob.key.startswith("images/")]


def attempt_here(world, held, cut_at=2.0):
    """Without a child's start-up. Returns the progress that it reported."""
    from roadboard_worker.jobs import predict_child  # The quick tests need no PyTorch.

    reports = []

    def progress(fraction):
        assert runs(world.organizer)[0]["device"] == "CPU, float32"
        reports.append(fraction)
        if fraction > cut_at:
            raise ChildAbandoned

    predict(world.site, held, None, lambda request, *kinds: predict_child.handle(request, None, progress))
    return reports


def unfinished_files(world):
    return [path for path in (world.site.blobs.spool / "unfinished-runs").rglob("*") if path.is_file()]


@on_sqlite
@pytest.mark.slow
@pytest.mark.parametrize("still_runs", [False, True], ids=["killed", "lease lost"])
def test_a_job_that_is_cut_off_goes_on_after_its_last_whole_sequence(make_world, roads, still_runs):
    world = make_world(model_device="cpu")
    send(world.organizer, roads)
    start(world.organizer)
    assert len(attempt_here(world, claim(world))) == 18
    start(world.organizer)
    lost = claim(world, lease_seconds=-1)
    with pytest.raises(ChildAbandoned):
        attempt_here(world, lost, cut_at=7.5 / 18)
    sweep(world.site)
    remove_ended_runs(world.site)
    with ExitStack() as earlier:
        if still_runs:
            earlier.enter_context(run_folder(world.site, lost))
        assert attempt_here(world, claim(world)) == [count / 18 for count in range(6, 19)]
    uncut, resumed = map(world.site.blobs.read, world.stored_files())
    assert (resumed, unfinished_files(world)) == (uncut, [])


@on_sqlite
@pytest.mark.slow
def test_a_failed_jobs_predictions_wait_for_a_retry_until_it_is_dismissed(make_world, roads):
    world = make_world(model_device="cpu", max_attempts=1)
    send(world.organizer, roads)
    run_id = start(world.organizer)
    with pytest.raises(ChildAbandoned):
        attempt_here(world, claim(world, lease_seconds=-1), cut_at=0.5)
    sweep(world.site)
    remove_ended_runs(world.site)
    assert (runs(world.organizer)[0]["state"], len(unfinished_files(world))) == ("failed", 2)
    world.organizer.do("DELETE", f"{BASELINES}/{run_id}")
    remove_ended_runs(world.site)
    assert unfinished_files(world) == []


@on_sqlite
@pytest.mark.slow
def test_a_broken_driver_costs_no_finished_sequence(make_world, roads, tmp_path, monkeypatch):
    world, on_a_gpu = make_world(model_device="cpu"), make_world(model_device="cuda")
    send(world.organizer, roads)
    run_id = start(world.organizer)
    with pytest.raises(ChildAbandoned):
        attempt_here(world, claim(world, lease_seconds=-1), cut_at=7.5 / 18)
    sweep(world.site)
    fake_nvidia_smi(monkeypatch, tmp_path, "NVIDIA A100, 535.104.05", cuda="13.0")
    attempt_here(on_a_gpu, claim(world))
    [run] = runs(world.organizer)
    assert (run["state"], claim(world)) == ("failed", None)
    assert "needs NVIDIA driver 580" in run["error"]
    world.organizer.do("POST", f"{CHALLENGE}/jobs/{run_id}/retry")
    assert attempt_here(world, claim(world))[0] == 6 / 18


@on_sqlite
@pytest.mark.slow
def test_a_card_that_pytorch_cannot_use_ends_the_job_at_once(world, roads, tmp_path, monkeypatch):
    fake_nvidia_smi(monkeypatch, tmp_path, "NVIDIA A100, 535.104.05", cuda="13.0")
    send(world.organizer, roads)
    start(world.organizer)
    attempt_here(world, claim(world))
    [run] = runs(world.organizer)
    assert (run["state"], run["device"], claim(world)) == ("failed", None, None)
    assert "needs NVIDIA driver 580" in run["error"]
