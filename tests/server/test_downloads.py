import csv
import hashlib
import io
import tarfile

import pytest
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.submissions.files import blob_key
from tests.support.world import CHALLENGE, TEST, fresh_entry, url


def downloads(world):
    events = world.organizer.do("GET", f"{CHALLENGE}/audit")["events"]
    return [event["detail"] for event in events if event["action"].startswith("downloaded")]


def test_a_file_goes_to_present_members_and_organizers_only(world):
    team, file = world.team("a"), fresh_entry()
    submission = team.submit(file, method='../"M"')
    world.score_all()
    newcomer, address = world.person("b").join(team), f"{url(submission)}/file"
    team.do("POST", f"{CHALLENGE}/team/leave")
    assert (team.get(address).status_code, world.visitor.get(address).status_code) == (403, 401)
    for person in (newcomer, world.organizer):
        answer = person.get(address)
        assert (answer.content, answer.headers["Cache-Control"]) == (file, "no-store")
        assert answer.headers["Content-Disposition"] == f'attachment; filename="{submission}.binproto"'
    assert address in world.page_for(newcomer, f"/submissions/{submission}")
    world.site.blobs.remove(blob_key(submission))
    assert [person.get(address).status_code for person in (newcomer, world.organizer)] == [410, 410]
    assert downloads(world) == [submission]


def test_the_finalists_archive_lists_its_files_and_those_that_are_gone(world):
    assert world.organizer.get(f"{TEST}/finalists.tar").status_code == 409
    first, second, file = world.team("a"), world.team("b"), fresh_entry()
    first.submit()
    kept, gone = first.submit(file), second.submit(fresh_entry(mistakes=1))
    world.score_all()
    world.site.blobs.remove(blob_key(gone))

    def contents():
        with tarfile.open(fileobj=io.BytesIO(world.organizer.get(f"{TEST}/finalists.tar").content)) as tar:
            files = {
                each.name.removeprefix("pvps-test-finalists/"): tar.extractfile(each).read() for each in tar
            }
        rows = list(csv.DictReader(io.StringIO(files.pop("files.csv").decode())))
        assert (files, rows[0]["sha256"]) == ({rows[0]["file"]: file}, hashlib.sha256(file).hexdigest())
        return [(row["submission_id"], row["rank"], bool(row["note"])) for row in rows]

    assert contents() == [(kept, "", False), (gone, "", True)]
    world.organizer.do("PATCH", TEST, closed=True)
    world.organizer.do("POST", f"{TEST}/finalize")
    assert contents() == [(kept, "1", False), (gone, "2", True)]
    assert downloads(world) == [f"test: {kept}, {gone}"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_admin_command_never_overwrites(world, tmp_path, monkeypatch):
    file = fresh_entry()
    submission = world.team("a").submit(file)
    world.score_all()
    monkeypatch.setenv("ROADBOARD_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def download(*arguments):
        return CliRunner().invoke(app, ["admin", "download", *arguments]).exception

    assert download("pvps", "--entry", submission) is download("pvps/test") is None
    assert (tmp_path / f"{submission}.binproto").read_bytes() == file
    assert tarfile.is_tarfile(tmp_path / "pvps-test-finalists.tar")
    assert "exists already" in str(download("pvps/test"))
