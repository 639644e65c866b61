"""A challenge from its creation to its final ranking, in which every route is called."""

from base64 import b64encode
from datetime import timedelta
from hashlib import sha256

from docs.generate.example_site import METRICS_TOKEN, submission
from docs.generate.recorder import Access, Recorder
from roadboard_server.accounts.identities import add_identity
from roadboard_server.accounts.providers import Profile
from roadboard_server.accounts.users import get_user
from tests.support.covers import saved_picture
from tests.support.tus import PART, TUS
from tests.support.world import PASSWORD, Person

(
    ANYONE,
    VIEWERS,
    LABEL_VIEWERS,
    DOWNLOADERS,
    ACCOUNT,
    TEAM,
    OWN_TEAM,
    INSIDERS,
    UPLOADER,
    CREATOR,
    ORGANIZER,
    OPERATOR,
) = Access

CHALLENGE = "/api/v1/challenges/{slug}"
SPLIT = f"{CHALLENGE}/splits/{{split}}"
SUBMISSION = "/api/v1/submissions/{submission_id}"
UPLOAD = "/api/v1/uploads/{upload_id}"
_ACCEPT = {"accept_rules": True}


def call_every_route(api: Recorder) -> None:
    world = api.site.world
    organizer, ada, rival, loner = world.organizer, *map(world.person, ("ada", "bo", "cy"))
    api.senders = dict.fromkeys(Access, ada) | dict.fromkeys((CREATOR, ORGANIZER), organizer)
    api.senders |= {ANYONE: world.visitor, OPERATOR: Person(world.client, token=METRICS_TOKEN)}
    api.outsiders = {ACCOUNT: world.visitor, TEAM: loner, OWN_TEAM: rival, UPLOADER: rival}
    api.outsiders |= {CREATOR: ada, ORGANIZER: ada, OPERATOR: organizer}
    api.names = {"slug": "pvps", "split": "test"}
    for step in (
        _set_up,
        _add_pictures,
        _form_teams,
        _submit,
        _read_results,
        _upload_resumably,
        _sign_in_without_a_password,
        _manage_accounts,
        _admit_people,
        _use_own_data,
        _add_organizers,
        _announce,
        _moderate,
        _run_jobs,
        _finish,
    ):
        step(api)
        api.site.clock.moment += timedelta(hours=1)


def _set_up(api: Recorder) -> None:
    organizer = api.senders[ORGANIZER]
    settings = {"slug": "pvps", "title": "Video panoptic segmentation", "rules": "Train on public data only."}
    api.show(CREATOR, "POST /api/v1/challenges", json=settings)
    for split, changes in (("validation", {"labels": "public", "share_truth": True}), ("test", {})):
        api.names["split"] = split
        api.show(ORGANIZER, f"PUT {SPLIT}/truth", content=api.site.ground_truth(split))
        api.show(ORGANIZER, f"PATCH {SPLIT}", json={"closed": False} | changes)
    api.do(organizer, f"PATCH {SPLIT}", json={"closes_at": "2027-05-31T23:59:59Z"})
    api.show(ORGANIZER, f"PATCH {CHALLENGE}", json={"combined": {"splits": ["validation", "test"]}})
    api.show(ORGANIZER, f"POST {CHALLENGE}/publish")
    api.do(api.senders[ANYONE], f"GET {SPLIT}/sample")
    api.without_example(ANYONE, f"GET {SPLIT}/sample")  # Its bytes depend on the library.
    for route in ("/api/v1/challenges", CHALLENGE, f"{SPLIT}/frames", f"{SPLIT}/frames.csv", "/healthz"):
        api.show(ANYONE, f"GET {route}")
    api.names["split"] = "validation"
    api.show(DOWNLOADERS, f"GET {SPLIT}/truth", api.senders[ANYONE])
    api.do(api.senders[OPERATOR], "GET /metrics")
    api.without_example(OPERATOR, "GET /metrics")  # Its figures depend on the machine.


def _add_pictures(api: Recorder) -> None:
    api.names["name"] = "task.png"
    api.show(ORGANIZER, f"PUT {CHALLENGE}/pictures/{{name}}", content=saved_picture())
    api.show(ORGANIZER, f"GET {CHALLENGE}/pictures")
    api.do(api.senders[ANYONE], f"GET {CHALLENGE}/pictures/{{name}}")
    api.without_example(ANYONE, f"GET {CHALLENGE}/pictures/{{name}}")  # Its bytes depend on the library.
    api.show(ORGANIZER, f"DELETE {CHALLENGE}/pictures/{{name}}")


def _form_teams(api: Recorder) -> None:
    team = api.show(ACCOUNT, f"POST {CHALLENGE}/teams", json={"name": "Owls"} | _ACCEPT)
    api.names["team_id"] = team.json()["id"]
    api.do(api.outsiders[OWN_TEAM], f"POST {CHALLENGE}/teams", json={"name": "Lane Keepers"} | _ACCEPT)
    api.show(TEAM, f"POST {CHALLENGE}/team/rename", json={"name": "Night Owls"})
    for name in ("dee", "eli"):
        invitation = {"invitation": api.show(TEAM, f"POST {CHALLENGE}/invitations").json()["invitation"]}
        member = api.site.world.person(name)
        api.show(ACCOUNT, f"POST {CHALLENGE}/members", member, json=invitation | _ACCEPT)
    api.show(TEAM, f"POST {CHALLENGE}/team/leave", member)
    api.show(TEAM, f"DELETE {CHALLENGE}/invitations")
    api.show(TEAM, f"POST {CHALLENGE}/team/accept-rules", json=_ACCEPT | {"rules_version": 1})
    for method in ("PUT", "DELETE"):
        api.show(TEAM, f"{method} {CHALLENGE}/team/allow-organizers")


def _submit(api: Recorder) -> None:
    rival, route = api.outsiders[OWN_TEAM], f"POST {SPLIT}/submissions"
    for split in ("validation", "test"):
        api.names["split"] = split
        theirs = api.do(rival, route, params={"method": "Per frame"}, content=submission(split, 4))
        own = api.show(TEAM, route, params={"method": "Tracker"}, content=submission(split, 2))
    api.names |= {"submission_id": own.json()["id"], "rival_id": theirs.json()["id"]}
    api.site.world.score_all()
    api.show(TEAM, f"POST {SPLIT}/preview", json={"details": {"method": "Tracker"}})
    api.show(ACCOUNT, f"GET {SPLIT}/quota")
    api.show(OWN_TEAM, f"PATCH {SUBMISSION}", json={"description": "Tracks by overlap.", "uses_video": True})
    for method in ("PUT", "DELETE"):
        api.show(OWN_TEAM, f"{method} {SUBMISSION}/final")
    api.error = api.send(rival, "GET /api/v1/challenges/pvps/splits/tset/leaderboard")


def _read_results(api: Recorder) -> None:
    api.show(TEAM, f"GET {CHALLENGE}/team")
    api.show(ACCOUNT, f"GET {SPLIT}/submissions")
    api.show(VIEWERS, f"GET {SUBMISSION}")
    api.show(VIEWERS, f"GET {SUBMISSION}/metrics.binproto")
    api.show(INSIDERS, f"GET {SUBMISSION}/file")
    api.without_example(LABEL_VIEWERS, f"GET {SUBMISSION}/pictures/{{name}}")  # It would need a worker.
    for ending in ("leaderboard", "leaderboard.csv", "leaderboard.tex"):
        api.show(ANYONE, f"GET {SPLIT}/{ending}")
    for ending in ("combined", "combined.csv", "combined.tex"):
        api.show(ANYONE, f"GET {CHALLENGE}/{ending}")
    pair = [api.names["submission_id"], api.names["rival_id"]]
    api.show(ANYONE, "GET /api/v1/comparison", params={"entry": pair})


def _upload_resumably(api: Recorder) -> None:
    file, kept = submission("test", 1), api.names["submission_id"]
    headers = TUS | {
        "Upload-Length": str(len(file)),
        "Upload-Metadata": f"method {b64encode(b'Fast').decode()}",
    }

    def begin() -> None:
        location = api.show(TEAM, f"POST {SPLIT}/uploads", headers=headers).headers["Location"]
        api.names["upload_id"] = location.rpartition("/")[2]

    api.show(ANYONE, f"OPTIONS {SPLIT}/uploads")
    begin()
    api.show(UPLOADER, f"DELETE {UPLOAD}", headers=TUS)
    begin()
    api.show(UPLOADER, f"HEAD {UPLOAD}", headers=TUS)
    api.show(ACCOUNT, f"GET {SPLIT}/uploads")
    api.show(UPLOADER, f"POST {UPLOAD}/amend", json={"sha256": sha256(file).hexdigest()})
    api.show(UPLOADER, f"PATCH {UPLOAD}", headers=PART | {"Upload-Offset": "0"}, content=file)
    api.names["submission_id"] = api.show(UPLOADER, f"GET {UPLOAD}").json()["submission_id"]
    api.show(OWN_TEAM, f"POST {SUBMISSION}/cancel")
    api.names["submission_id"] = kept


def _sign_in_without_a_password(api: Recorder) -> None:
    login = api.show(ANYONE, "POST /api/v1/logins", json={"name": "Laptop"}).json()
    api.show(ACCOUNT, "POST /api/v1/logins/approve", json={"code": login["code"]})
    api.show(ANYONE, "POST /api/v1/logins/token", json={"secret": login["secret"]})
    with api.site.world.site.db.write() as session:
        profile = Profile("https://github.com", "1", ("ada@example.org",))
        add_identity(session, get_user(session, "ada@example.org"), profile)
    [identity] = api.show(ACCOUNT, "GET /api/v1/account/identities").json()["identities"]
    api.names["identity_id"] = identity["id"]
    api.show(ACCOUNT, "DELETE /api/v1/account/identities/{identity_id}")


def _manage_accounts(api: Recorder) -> None:
    api.show(ACCOUNT, "GET /api/v1/account")
    api.show(ACCOUNT, "PATCH /api/v1/account", json={"wants_mail": False})
    api.show(ANYONE, "POST /api/v1/tokens", json={"email": "ada@example.org", "password": PASSWORD})
    api.show(ACCOUNT, "POST /api/v1/account/tokens", json={"name": "Cluster"})
    api.names["token_id"] = api.show(ACCOUNT, "GET /api/v1/account/tokens").json()["tokens"][-1]["id"]
    api.show(ACCOUNT, "DELETE /api/v1/account/tokens/{token_id}")
    change = {"current_password": PASSWORD, "new_password": "purple tram window"}
    api.show(ACCOUNT, "POST /api/v1/account/password", json=change)
    api.do(api.senders[ORGANIZER], f"POST {CHALLENGE}/accounts/reset-link", json={"email": "dee@example.org"})
    api.show(ORGANIZER, f"GET {CHALLENGE}/accounts/reset-links")
    api.show(ORGANIZER, f"POST {CHALLENGE}/accounts/revoke-reset-link", json={"email": "dee@example.org"})
    link = api.show(ORGANIZER, f"POST {CHALLENGE}/accounts/reset-link", json={"email": "dee@example.org"})
    api.show(ANYONE, "POST /api/v1/passwords", json=link.json() | {"password": "quiet river stone"})
    api.without_example(ANYONE, "POST /api/v1/password-resets")  # It would need a mail server.


def _admit_people(api: Recorder) -> None:
    for name in ("gus", "fay"):
        account = {"email": f"{name}@example.org", "password": PASSWORD}
        api.show(ANYONE, "POST /api/v1/accounts", json=account | {"challenge": "pvps"})
    api.show(ORGANIZER, f"GET {CHALLENGE}/accounts")
    api.show(ORGANIZER, f"POST {CHALLENGE}/accounts/reject", json={"email": "gus@example.org"})
    api.show(ORGANIZER, f"POST {CHALLENGE}/accounts/approve", json={"email": "fay@example.org"})
    token = api.do(api.senders[ANYONE], "POST /api/v1/tokens", json=account).json()["token"]
    fay = Person(api.site.world.client, token=token)
    api.do(api.senders[CREATOR], "POST /api/v1/challenges", json={"slug": "obstacles", "title": "Obstacles"})
    api.names["slug"] = "obstacles"
    api.do(api.senders[CREATOR], f"POST {CHALLENGE}/publish")
    api.do(fay, f"POST {CHALLENGE}/admission")
    api.show(ACCOUNT, f"GET {CHALLENGE}/admission", fay)
    api.show(ACCOUNT, f"DELETE {CHALLENGE}/admission", fay)
    code = api.show(ORGANIZER, f"POST {CHALLENGE}/registration-code").json()
    api.show(ACCOUNT, f"POST {CHALLENGE}/admission", fay, json=code)
    api.show(ORGANIZER, f"DELETE {CHALLENGE}/registration-code")
    api.show(ORGANIZER, f"POST {CHALLENGE}/archive")
    api.show(ORGANIZER, f"POST {CHALLENGE}/unpublish")
    api.show(ORGANIZER, f"DELETE {CHALLENGE}", params={"confirm": "all"})
    api.names["slug"] = "pvps"


def _use_own_data(api: Recorder) -> None:
    ivy, proof = api.site.world.person("ivy"), {"password": PASSWORD}
    api.do(api.senders[ORGANIZER], f"PATCH {CHALLENGE}", json={"approve_teams": True})
    team = api.do(ivy, f"POST {CHALLENGE}/teams", json={"name": "Asdf"} | _ACCEPT).json()["id"]
    address, changes = "/api/v1/account/address", f"{CHALLENGE}/address-changes"
    for decision, new in (("reject", {}), ("approve", {"new_email": "ivy@lab.example"})):
        api.show(ACCOUNT, f"POST {address}", ivy, json={"email": "ivy@lab.example"} | proof)
        api.show(ACCOUNT, f"GET {address}", ivy)
        api.show(ORGANIZER, f"GET {changes}")
        api.show(ORGANIZER, f"POST {changes}/{decision}", json={"email": ivy.email} | new)
    api.show(ACCOUNT, f"DELETE {address}", ivy)
    api.without_example(ACCOUNT, f"POST {address}/confirm")  # It would need a mail server.
    api.names["team_id"], kept = team, api.names["team_id"]
    api.show(ORGANIZER, f"POST {CHALLENGE}/teams/{{team_id}}/reject", json={"reason": "Give a real name."})
    api.names["team_id"] = kept
    api.do(api.senders[ORGANIZER], f"PATCH {CHALLENGE}", json={"approve_teams": False})
    invitation = api.do(api.senders[TEAM], f"POST {CHALLENGE}/invitations").json()["invitation"]
    api.do(ivy, f"POST {CHALLENGE}/members", json={"invitation": invitation} | _ACCEPT)
    api.show(ACCOUNT, "GET /api/v1/account/deletion", ivy)
    api.show(TEAM, f"POST {CHALLENGE}/team/remove-member", json={"email": "ivy@lab.example"})
    api.show(ACCOUNT, "GET /api/v1/account/data", ivy)
    api.show(ACCOUNT, "POST /api/v1/account/deletion", ivy, json=proof)


def _add_organizers(api: Recorder) -> None:
    guest, address = api.site.world.person("hal"), {"email": "hal@example.org"}
    for answer in ("decline", "accept"):
        api.show(ORGANIZER, f"POST {CHALLENGE}/organizers", json=address)
        api.show(ORGANIZER, f"GET {CHALLENGE}/organizers")
        api.show(ACCOUNT, "GET /api/v1/account/organizer-invitations", guest)
        api.show(ACCOUNT, f"POST {CHALLENGE}/organizer-invitation/{answer}", guest)
    api.show(ORGANIZER, f"POST {CHALLENGE}/organizers/remove", json=address)


def _announce(api: Recorder) -> None:
    posted = api.show(
        ORGANIZER, f"POST {CHALLENGE}/announcements", json={"text": "The workshop is in room 4."}
    )
    api.names["announcement_id"] = posted.json()["id"]
    one = f"{CHALLENGE}/announcements/{{announcement_id}}"
    api.show(ORGANIZER, f"PATCH {one}", json={"text": "The workshop is in room 5."})
    api.show(ANYONE, f"GET {CHALLENGE}/announcements")
    api.show(ORGANIZER, f"DELETE {one}")


def _moderate(api: Recorder) -> None:
    rival, kept = api.outsiders[OWN_TEAM], api.names["submission_id"]
    copy = api.do(api.senders[TEAM], f"POST {SPLIT}/submissions", content=submission("test", 4))
    api.site.world.score_all()
    api.names["submission_id"] = copy.json()["id"]
    team = f"{CHALLENGE}/teams/{{team_id}}"
    for subject in (team, f"{CHALLENGE}/submissions/{{submission_id}}"):
        api.show(ORGANIZER, f"POST {subject}/disqualify", json={"reason": "Sent another team's file."})
        api.show(ORGANIZER, f"POST {subject}/reinstate")
    api.show(OWN_TEAM, f"POST {SUBMISSION}/withdraw")
    api.show(ORGANIZER, f"POST {team}/approve")
    api.show(ORGANIZER, f"POST {team}/slots", json={"split": "test", "reason": "The site was down."})
    api.show(ORGANIZER, f"POST {team}/revoke-slot", json={"split": "test"})
    api.show(ORGANIZER, f"POST {team}/remove-member", json={"email": "dee@example.org"})
    for ending in (
        "teams",
        "submissions",
        "identical-files",
        "overlaps",
        "audit",
        "overview",
        "addresses.csv",
    ):
        api.show(ORGANIZER, f"GET {CHALLENGE}/{ending}")
    api.names["submission_id"] = kept
    api.do(rival, f"POST {SPLIT}/submissions", params={"method": "Per frame"}, content=submission("test", 3))


def _run_jobs(api: Recorder) -> None:
    organizer = api.senders[ORGANIZER]
    jobs = api.show(ORGANIZER, f"GET {CHALLENGE}/jobs").json()["jobs"]
    api.names["job_id"] = next(job["id"] for job in jobs if job["kind"] == "score")
    for action in ("cancel", "retry"):
        api.show(ORGANIZER, f"POST {CHALLENGE}/jobs/{{job_id}}/{action}")
    api.site.world.score_all()

    api.do(organizer, f"PUT {SPLIT}/truth", content=api.site.ground_truth("test", shift=1))
    api.show(ORGANIZER, f"GET {SPLIT}/private-part")
    api.show(ORGANIZER, f"GET {SPLIT}/rescoring")
    api.show(ORGANIZER, f"POST {SPLIT}/rescoring", json={"action": "abandon"})

    api.names["split"], with_images = "extra", api.site.ground_truth_with_images()
    api.do(organizer, f"PUT {SPLIT}/truth", content=with_images)
    api.show(ORGANIZER, f"DELETE {SPLIT}")
    api.do(organizer, f"PUT {SPLIT}/truth", content=with_images)
    run = {"split": "extra", "model": "vip-deeplab", "weights": "my-lab/vip-deeplab"}
    api.names["job_id"] = api.show(ORGANIZER, f"POST {CHALLENGE}/baselines", json=run).json()["id"]
    api.show(ORGANIZER, f"GET {CHALLENGE}/baselines")
    api.show(ORGANIZER, f"DELETE {CHALLENGE}/baselines/{{job_id}}")
    api.names["split"] = "test"


def _finish(api: Recorder) -> None:
    api.show(ORGANIZER, f"POST {SPLIT}/freeze", json={"at": "2027-05-24T00:00:00Z"})
    api.show(ORGANIZER, f"POST {SPLIT}/reveal")
    api.site.clock.moment += timedelta(days=29)
    for method in ("DELETE", "PUT"):
        api.show(ORGANIZER, f"{method} {CHALLENGE}/submissions/{{submission_id}}/verified")
    api.show(ORGANIZER, f"GET {SPLIT}/final-preview", params={"award": "Winner"})
    api.show(ORGANIZER, f"POST {SPLIT}/finalize", json={"awards": ["Winner", "Runner-up"]})
    api.show(ANYONE, f"GET {SPLIT}/final.csv")
    api.show(ANYONE, f"GET {SPLIT}/final.tex")
    api.show(ORGANIZER, f"GET {SPLIT}/contacts.csv")
    api.show(ORGANIZER, f"GET {SPLIT}/finalists.tar")
    api.show(ORGANIZER, f"POST {CHALLENGE}/submissions/{{submission_id}}/award", json={"award": "Best paper"})
    finalist = api.names["submission_id"]
    api.show(ORGANIZER, f"PATCH {CHALLENGE}/awards", json={finalist: "Best report"})
    api.show(ORGANIZER, f"GET {CHALLENGE}/amendment-preview", params={"entry": finalist})
