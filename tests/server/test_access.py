"""Every route, as everyone. A new route fails here until it is given a rule."""

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.covers import saved_picture
from tests.support.tus import PART, TUS, begin
from tests.support.world import CHALLENGE, PASSWORD, TRUTHS, VALIDATION, entry, zipped_truth

ROLES = ("visitor", "stranger", "member", "organizer", "other organizer")
"""A stranger is in another team. The member's team owns the submission, which is private, and the upload."""

OTHER_ORIGINS = (
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Origin": "http://example.org"},
    {"Origin": "null"},
)

C = "/api/v1/challenges/{slug}"
SPLIT = f"{C}/splits/{{split}}"
SUBMISSION = "/api/v1/submissions/{submission_id}"
UPLOAD = "/api/v1/uploads/{upload_id}"
ENTRY, TEAM = f"{C}/submissions/{{submission_id}}", f"{C}/teams/{{team_id}}"
EVERYONE = (200,) * 5
SIGNED_IN, SIGNED_IN_PAGE = (401, 200, 200, 200, 200), (303, 200, 200, 200, 200)
ORGANIZERS_PAGE = (303, 403, 403, 200, 403)
INSIDERS = (404, 404, 200, 200, 404)


def organizers(status):
    return 401, 403, 403, status, 403


def teams(status):
    return 401, status, status, 403, 403


def own_team(status):
    return 401, 404, status, 403, 404


def uploader(status):
    return 401, 404, status, 404, 404


def body(**values):
    return {"json": values}


MEMBER = body(email="member@example.org")
RULES = {
    "GET /healthz": EVERYONE,
    "GET /metrics": (404,) * 5,
    "GET /manage/{slug}/jobs": ORGANIZERS_PAGE,
    "GET /manage/{slug}/settings": ORGANIZERS_PAGE,
    "GET /manage/{slug}/announcements": ORGANIZERS_PAGE,
    "GET /announcements/{slug}": EVERYONE,
    "GET /challenges/{slug}/announcements.atom": EVERYONE,
    f"GET {C}/announcements": EVERYONE,
    f"POST {C}/announcements": (organizers(201), body(text="News")),
    f"PATCH {C}/announcements/{{announcement_id}}": (organizers(200), body(text="Better news")),
    f"DELETE {C}/announcements/{{announcement_id}}": organizers(204),
    f"GET {C}/addresses.csv": organizers(200),
    f"GET {C}/overview": organizers(200),
    "GET /manage/{slug}/baselines": ORGANIZERS_PAGE,
    f"GET {C}/baselines": organizers(200),
    f"POST {C}/baselines": (organizers(409), body(split="test", model="vip-deeplab", weights="ours")),
    f"DELETE {C}/baselines/{{job_id}}": organizers(404),
    f"GET {C}/jobs": organizers(200),
    f"POST {C}/jobs/{{job_id}}/retry": organizers(409),
    f"POST {C}/jobs/{{job_id}}/cancel": organizers(409),
    "GET /openapi.json": EVERYONE,
    "GET /": EVERYONE,
    "GET /docs": EVERYONE,
    "GET /static": EVERYONE,
    "GET /static/logo": EVERYONE,
    f"GET {C}/pictures": organizers(200),
    f"GET {C}/pictures/{{name}}": (404,) * 5,
    f"PUT {C}/pictures/{{name}}": (organizers(200), {"content": saved_picture()}),
    f"DELETE {C}/pictures/{{name}}": organizers(204),
    "GET /challenges/{slug}": EVERYONE,
    "GET /challenges/{slug}/combined": EVERYONE,
    "GET /challenges/{slug}/{split}": EVERYONE,
    "GET /challenges/{slug}/{split}/compare": (303,) * 5,
    "GET /challenges/{slug}/{split}/submit": SIGNED_IN_PAGE,
    "GET /submissions/{submission_id}": INSIDERS,
    "GET /compare": INSIDERS,
    "GET /account": SIGNED_IN_PAGE,
    "GET /teams/{slug}": SIGNED_IN_PAGE,
    "GET /join/{secret}": EVERYONE,
    "GET /rules/{slug}/{version}": EVERYONE,
    "GET /manage": SIGNED_IN_PAGE,
    "GET /manage/{slug}": ORGANIZERS_PAGE,
    "GET /manage/{slug}/splits/{name}": ORGANIZERS_PAGE,
    "GET /manage/{slug}/splits/{name}/final-preview": ORGANIZERS_PAGE,
    "GET /manage/{slug}/amend": tuple(422 if status == 200 else status for status in ORGANIZERS_PAGE),
    "GET /manage/{slug}/teams": ORGANIZERS_PAGE,
    "GET /manage/{slug}/submissions": ORGANIZERS_PAGE,
    "GET /manage/{slug}/people": ORGANIZERS_PAGE,
    "GET /manage/{slug}/audit": ORGANIZERS_PAGE,
    "GET /sign-in": EVERYONE,
    "POST /sign-in": (401,) * 5,
    "GET /sign-in/{provider}": (404,) * 5,
    "GET /sign-in/{provider}/link": (404,) * 5,
    "GET /sign-in/{provider}/callback": (404,) * 5,
    "POST /account/link": (303, 404, 404, 404, 404),
    "GET /device": SIGNED_IN_PAGE,
    "GET /api/v1/account/identities": SIGNED_IN,
    "DELETE /api/v1/account/identities/{identity_id}": (401, 404, 404, 404, 404),
    "POST /api/v1/logins": ((201,) * 5, body()),
    "POST /api/v1/logins/approve": ((401, 404, 404, 404, 404), body(code="guess")),
    "POST /api/v1/logins/token": ((404,) * 5, body(secret="guess")),
    "GET /sign-up": EVERYONE,
    "POST /sign-up": (422,) * 5,
    "GET /forgot-password": EVERYONE,
    "POST /forgot-password": (409,) * 5,
    "GET /set-password/{secret}": (404,) * 5,
    "POST /set-password/{secret}": (404,) * 5,
    "POST /api/v1/accounts": ((202,) * 5, body(email="new@x.org", password=PASSWORD, challenge="pvps")),
    "POST /api/v1/password-resets": ((409,) * 5, MEMBER),
    "POST /api/v1/passwords": ((404,) * 5, body(link="guess", password=PASSWORD)),
    "POST /api/v1/tokens": ((401,) * 5, body(email="member@example.org", password="guess")),
    "GET /api/v1/account": SIGNED_IN,
    "PATCH /api/v1/account": ((401, 204, 204, 204, 204), body(wants_mail=False)),
    "POST /api/v1/account/password": (
        (401, 403, 403, 403, 403),
        body(current_password="", new_password=PASSWORD),
    ),
    "GET /api/v1/account/tokens": SIGNED_IN,
    "GET /account/address": SIGNED_IN_PAGE,
    "GET /account/address/{secret}": (303, 404, 404, 404, 404),
    "GET /account/delete": SIGNED_IN_PAGE,
    "GET /api/v1/account/data": SIGNED_IN,
    "GET /api/v1/account/address": (401, 404, 404, 404, 404),
    "POST /api/v1/account/address": ((401, 403, 403, 403, 403), body(email="new@x.org", password="guess")),
    "DELETE /api/v1/account/address": (401, 204, 204, 204, 204),
    "POST /api/v1/account/address/confirm": ((401, 404, 404, 404, 404), body(link="guess")),
    "GET /api/v1/account/deletion": SIGNED_IN,
    "POST /api/v1/account/deletion": ((401, 403, 403, 403, 403), body(password="guess")),
    f"GET {C}/address-changes": organizers(200),
    f"POST {C}/address-changes/approve": (organizers(404), body(email="a@x.org", new_email="b@x.org")),
    f"POST {C}/address-changes/reject": (organizers(404), MEMBER),
    f"POST {C}/team/remove-member": (teams(404), body(email="no-one@x.org")),
    "POST /api/v1/account/tokens": ((401, 201, 201, 201, 201), body()),
    "DELETE /api/v1/account/tokens/{token_id}": uploader(204),
    "GET /api/v1/challenges": EVERYONE,
    f"GET {C}": EVERYONE,
    f"GET {C}/combined": EVERYONE,
    f"GET {C}/combined.csv": EVERYONE,
    f"GET {C}/combined.tex": EVERYONE,
    f"GET {SUBMISSION}/file": (401, 404, 200, 200, 404),
    f"GET {SPLIT}/finalists.tar": organizers(200),
    f"GET {SPLIT}/leaderboard": EVERYONE,
    f"GET {SPLIT}/leaderboard.csv": EVERYONE,
    f"GET {SPLIT}/leaderboard.tex": EVERYONE,
    f"GET {SPLIT}/frames.csv": EVERYONE,
    "GET /api/v1/comparison": INSIDERS,
    f"GET {SUBMISSION}/metrics.binproto": INSIDERS,
    f"GET {SUBMISSION}/pictures/{{name}}": (404,) * 5,
    f"POST {C}/team/rename": (teams(204), body(name="Renamed")),
    f"GET {SPLIT}/final.csv": (404,) * 5,
    f"GET {SPLIT}/final.tex": (404,) * 5,
    f"GET {SPLIT}/frames": EVERYONE,
    f"GET {SPLIT}/sample": EVERYONE,
    f"GET {SPLIT}/truth": (403, 403, 403, 200, 403),
    f"GET {SPLIT}/quota": SIGNED_IN,
    f"GET {SPLIT}/submissions": SIGNED_IN,
    f"POST {SPLIT}/preview": (teams(200), body(method_in_file="Method")),
    f"OPTIONS {SPLIT}/uploads": (204,) * 5,
    f"GET {SPLIT}/uploads": SIGNED_IN,
    f"POST {SPLIT}/uploads": (teams(201), {"headers": TUS | {"Upload-Length": "9"}}),
    f"GET {UPLOAD}": uploader(200),
    f"HEAD {UPLOAD}": (uploader(200), {"headers": TUS}),
    f"PATCH {UPLOAD}": (uploader(204), {"headers": PART | {"Upload-Offset": "0"}, "content": b"x"}),
    f"POST {UPLOAD}/amend": (uploader(200), body()),
    f"DELETE {UPLOAD}": (uploader(204), {"headers": TUS}),
    f"POST {SPLIT}/submissions": (teams(202), {"content": entry()}),
    f"GET {SUBMISSION}": INSIDERS,
    f"PATCH {SUBMISSION}": (own_team(200), body(description="New")),
    f"PUT {SUBMISSION}/final": own_team(409),
    f"DELETE {SUBMISSION}/final": own_team(200),
    f"POST {SUBMISSION}/cancel": own_team(409),
    f"POST {SUBMISSION}/withdraw": own_team(200),
    f"GET {C}/team": teams(200),
    f"POST {C}/team/accept-rules": (teams(204), body(accept_rules=True)),
    f"POST {C}/invitations": teams(201),
    f"DELETE {C}/invitations": teams(204),
    f"POST {C}/members": ((401, 409, 409, 404, 404), body(invitation="guess", accept_rules=True)),
    f"PUT {C}/team/allow-organizers": teams(204),
    f"DELETE {C}/team/allow-organizers": teams(204),
    f"GET {C}/admission": SIGNED_IN,
    f"POST {C}/admission": SIGNED_IN,
    f"DELETE {C}/admission": (401, 404, 404, 404, 404),
    "GET /api/v1/account/organizer-invitations": SIGNED_IN,
    f"POST {C}/organizer-invitation/accept": (401, 404, 404, 404, 404),
    f"POST {C}/organizer-invitation/decline": (401, 404, 404, 404, 404),
    f"POST {C}/team/leave": teams(204),
    "POST /api/v1/challenges": ((401, 403, 403, 201, 201), body(slug="new", title="New")),
    f"POST {C}/publish": organizers(204),
    f"DELETE {C}": organizers(409),
    f"PATCH {C}": (organizers(200), body(title="New")),
    f"PATCH {SPLIT}": (organizers(200), body(show_classes=True)),
    f"DELETE {SPLIT}": organizers(409),
    f"PUT {SPLIT}/truth": (organizers(200), {"content": zipped_truth(TRUTHS["test"])}),
    f"GET {SPLIT}/private-part": organizers(200),
    f"GET {SPLIT}/rescoring": organizers(200),
    f"POST {SPLIT}/rescoring": (organizers(409), body(action="retry")),
    f"POST {SPLIT}/freeze": organizers(204),
    f"POST {SPLIT}/reveal": organizers(204),
    f"GET {SPLIT}/final-preview": organizers(200),
    f"GET {C}/amendment-preview": organizers(422),
    f"PATCH {C}/awards": (organizers(404), body(unknown="Best")),
    f"PUT {ENTRY}/verified": organizers(204),
    f"DELETE {ENTRY}/verified": organizers(204),
    f"POST {SPLIT}/finalize": organizers(409),
    f"GET {SPLIT}/contacts.csv": organizers(409),
    f"GET {C}/accounts": organizers(200),
    f"POST {C}/accounts/approve": (organizers(204), body(email="new@x.org")),
    f"POST {C}/accounts/reject": (organizers(404), MEMBER),
    f"POST {C}/accounts/reset-link": (organizers(201), MEMBER),
    f"GET {C}/accounts/reset-links": organizers(200),
    f"POST {C}/accounts/revoke-reset-link": (organizers(204), MEMBER),
    f"POST {C}/registration-code": organizers(201),
    f"DELETE {C}/registration-code": organizers(204),
    f"GET {C}/organizers": organizers(200),
    f"POST {C}/organizers": (organizers(204), MEMBER),
    f"POST {C}/organizers/remove": (organizers(204), MEMBER),
    f"GET {C}/teams": organizers(200),
    f"GET {C}/submissions": organizers(200),
    f"GET {C}/identical-files": organizers(200),
    f"GET {C}/overlaps": organizers(200),
    f"GET {C}/audit": organizers(200),
    f"POST {TEAM}/approve": organizers(204),
    f"POST {TEAM}/reject": organizers(409),
    f"POST {TEAM}/slots": (organizers(204), body(split="test")),
    f"POST {TEAM}/revoke-slot": (organizers(204), body(split="test")),
    f"POST {TEAM}/disqualify": (organizers(204), body(reason="Because")),
    f"POST {TEAM}/reinstate": organizers(204),
    f"POST {TEAM}/remove-member": (organizers(204), MEMBER),
    f"POST {ENTRY}/disqualify": (organizers(204), body(reason="Because")),
    f"POST {ENTRY}/reinstate": organizers(204),
    f"POST {ENTRY}/award": (organizers(404), body(award="Best")),
    f"POST {C}/teams": ((401, 201, 201, 201, 201), body(name="New", accept_rules=True)),
    f"POST {C}/archive": organizers(204),
    f"POST {C}/unpublish": organizers(204),
    "POST /sign-out": (303,) * 5,
}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_route_has_a_rule(world):
    routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(world.client.app.routes)
        for method in route.methods or ["GET"]
    }
    assert routes - {"HEAD /openapi.json"} == set(RULES)


@pytest.mark.parametrize("role", ROLES)
def test_every_route_keeps_its_rule(world, role):
    member = world.team("member")
    people = [
        world.visitor,
        world.team("stranger"),
        member,
        world.organizer,
        world.person("other", is_organizer=True),
    ]
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    people[-1].do("POST", "/api/v1/challenges", slug="other", title="Other")
    member.submit(entry(account="member@example.org"), method="Open method")
    member.submit(entry("validation"), VALIDATION, method="Secret method", visibility="private")
    member.do("POST", "/api/v1/account/tokens", name="Spare")
    names = {"slug": "pvps", "split": "test", "name": "test", "version": 1, "job_id": 1}
    names["submission_id"] = member.submit(method="Secret method", visibility="private")
    names["announcement_id"] = world.organizer.do("POST", f"{CHALLENGE}/announcements", text="Hello")["id"]
    names["upload_id"] = begin(member, 9).rpartition("/")[2]
    names["team_id"] = member.team_url.rpartition("/")[2]
    names["token_id"] = member.do("GET", "/api/v1/account/tokens")["tokens"][-1]["id"]
    names |= {"provider": "github", "identity_id": 1}
    names["secret"] = member.do("POST", f"{CHALLENGE}/invitations")["invitation"]
    world.score_all()
    person = people[ROLES.index(role)]
    world.client.post("/sign-in", data={"email": person.email, "password": PASSWORD})

    statuses, wanted = {}, {}
    for route, rule in RULES.items():
        method, path = ("GET /static/site.css" if route == "GET /static" else route).split()
        by_role, options = rule if len(rule) == 2 else (rule, {})
        query = "?entry={submission_id}&entry={submission_id}" * ("/compar" in path)
        url = (path + query).format(**names)
        if method not in ("GET", "HEAD", "OPTIONS"):
            for source in OTHER_ORIGINS:  # With the role's cookie, and without its token.
                headers = options.get("headers", {}) | source
                forged = world.client.request(method, url, **options | {"headers": headers})
                assert (forged.status_code, "from another site" in forged.text) == (403, True), (
                    route,
                    source,
                )
        response = person.request(method, url, **options)
        statuses[route], wanted[route] = response.status_code, by_role[ROLES.index(role)]
        if role != "organizer":
            assert "@example.org" not in response.text.replace(str(person.email), ""), route
            assert "test-context" not in response.text or "/frames" in route or route.endswith("/file"), route
            assert "Secret method" not in response.text or role == "member", route
    assert statuses == wanted


def test_an_organizer_reaches_nothing_of_another_challenge_through_their_own(world):
    team = world.team("a")
    submission, team_id = team.submit(), team.team_url.rpartition("/")[2]
    assert world.organizer
    other = world.person("other", is_organizer=True)
    other.do("POST", "/api/v1/challenges", slug="other", title="Other")
    own = "/api/v1/challenges/other"
    for path in (f"teams/{team_id}/disqualify", f"submissions/{submission}/disqualify"):
        assert other.post(f"{own}/{path}", json={"reason": "Because"}).status_code == 404
    assert (other.post(f"{own}/jobs/1/retry").status_code, other.do("GET", f"{own}/jobs")["jobs"]) == (
        404,
        [],
    )
    assert other.do("GET", f"{own}/submissions?team={team_id}") == {"submissions": []}
    assert [event["action"] for event in other.do("GET", f"{own}/audit")["events"]] == [
        "created the challenge"
    ]
