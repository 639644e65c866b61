import io
import tarfile

from tests.support.world import CHALLENGE, TEST, VALIDATION, entry


def test_editing_an_entry(world):
    team = world.team("a")
    submission = team.submit(entry(extra=[(5, "From the file")]), method="Tpyo", uses_video="true")
    world.score_all()
    url = f"/api/v1/submissions/{submission}"
    team.do("PATCH", url, method="Typo", link="https://example.org/a", description="Two\r\nlines")
    [row] = world.visitor.board()
    about = row["about"]
    assert (row["method"], about["link"], about["description"]) == (
        "Typo",
        "https://example.org/a",
        "Two\nlines",
    )
    assert (about["uses_video"], about["uses_extra_data"]) == (True, None)
    assert team.do("PATCH", url, description=None)["about"]["description"] == "From the file"
    for changes in (
        {"link": "javascript:alert(1)"},
        {"method": " "},
        {"description": "\0"},
        {"visiblity": "private"},
    ):
        assert team.patch(url, **changes).status_code == 422, changes
    team.do("PATCH", url, visibility="private")
    assert (world.visitor.board(), world.visitor.get(url).status_code, team.slots()) == ([], 404, 2)


def test_a_preview_tells_what_an_upload_would_do(world):
    team = world.team("a")
    earlier = team.submit(method="Deep tracker")
    sha256 = team.report(earlier)["file"]["sha256"]
    same = team.do("POST", f"{TEST}/preview", method_in_file="Deep tracker", sha256=sha256)
    assert (same["replaces"]["id"], same["same_file"]["id"], same["quota"]["remaining"]) == (
        earlier,
        earlier,
        2,
    )
    typo = team.do("POST", f"{VALIDATION}/preview", details={"method": "deep traker"})
    assert (typo["replaces"], typo["similar_methods"]) == (None, ["Deep tracker"])
    assert "not the address" in team.post(f"{TEST}/preview", json={"account_in_file": "b@example.org"}).text


def test_a_preview_names_the_best_submission_where_that_is_listed(world):
    team = world.team("a")
    world.organizer.do("PATCH", TEST, list_by="best")
    best, _ = (team.submit(entry(mistakes=mistakes), method="m") for mistakes in (0, 2))
    world.score_all()
    preview = team.do("POST", f"{TEST}/preview", method_in_file="m")
    assert (preview["replaces"]["id"], preview["list_by"]) == (best, "best")


def test_disqualifying_and_reinstating(world):
    organizer, team = world.organizer, world.team("a")
    first, second = team.submit(method="First"), team.submit(method="Second")
    world.score_all()
    assert organizer.post(f"{team.team_url}/disqualify", json={"reason": " "}).status_code == 422
    organizer.do("POST", f"{CHALLENGE}/submissions/{second}/disqualify", reason="Trained on test")
    assert (team.report(second)["disqualified_for"], team.slots()) == ("Trained on test", 1)
    organizer.do("POST", f"{team.team_url}/disqualify", reason="Two accounts")
    assert (world.visitor.board(), world.visitor.report(first)["status"]) == ([], 404)
    assert "Two accounts" in team.upload().text
    assert team.post(f"{CHALLENGE}/team/leave").status_code == 403
    organizer.do("POST", f"{team.team_url}/reinstate")
    assert [row["method"] for row in world.visitor.board()] == ["First"]
    events = organizer.do("GET", f"{CHALLENGE}/audit")["events"]
    assert [(event["actor"], event["action"], event["detail"]) for event in events[1:3]] == [
        (organizer.email, "disqualified a team", "Team a. Two accounts"),
        (organizer.email, "disqualified a submission", f"{second}. Trained on test"),
    ]


def test_identical_files_are_those_of_different_teams(world):
    owner, copier = world.team("owner"), world.team("copier")
    file = entry(account=owner.email)
    sent = [owner.submit(file), copier.submit(file)]
    owner.submit(entry(mistakes=1)), owner.submit(entry(mistakes=1))
    world.score_all()
    [same] = world.organizer.do("GET", f"{CHALLENGE}/identical-files")["files"]
    assert [(each["id"], each["state"]) for each in same["submissions"]] == [
        (sent[0], "scored"),
        (sent[1], "failed"),
    ]


def test_labels_are_downloaded_only_where_the_organizers_allow_it(world):
    assert world.visitor.get(f"{VALIDATION}/truth").status_code == 403
    world.organizer.do("PATCH", VALIDATION, share_truth=True)
    with tarfile.open(fileobj=io.BytesIO(world.visitor.get(f"{VALIDATION}/truth").content)) as archive:
        assert archive.getnames() == ["pvps-validation/truth.json", "pvps-validation/labels.bin"]
    assert world.organizer.patch(VALIDATION, labels="hidden").status_code == 422


def test_a_splits_own_upload_limit(world):
    world.organizer.do("PATCH", TEST, max_upload_size="1 KiB")
    team = world.team("a")
    assert [team.upload(data).status_code for data in (bytes(1025), iter([bytes(1025)]))] == [413, 413]
    team.submit(bytes(1025), VALIDATION)
