"""Bad values are refused in words. New routes and models are found without being listed."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape
from typing import get_args

import pytest
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, ValidationError
from pydantic_core._pydantic_core import list_all_errors

from roadboard_server.challenges.config import ChallengeConfig, SplitSettings, zoned_time
from roadboard_server.errors import ServiceError
from roadboard_server.faults import fault_of
from tests.support.world import CHALLENGE, PASSWORD, TEST

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

INTERNALS = re.compile(
    r"should|Input|Dictionary|Value error|Field required|validation|pattern|instance|None|True|False|\[key\]"
    r"|\b(body|query|path|splits|combined)\.\w|^[\w.]+: |(?<![\"\w])[a-z]+_[a-z_]+\b(?!\")|\{\w+\}"
)
BAD_VALUES = (None, True, -1, 0, 0.5, 1e300, 10**30, "", "?\0", "x" * 1100, [], [[]], {}, {"a b": []})


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        parts = [field.annotation for field in annotation.model_fields.values()]
    else:
        parts = get_args(annotation)
    for part in parts:
        yield from models_in(part)


def parameters(dependant, place):
    yield from getattr(dependant, f"{place}_params")
    for inner in dependant.dependencies:
        yield from parameters(inner, place)


def keys_of(dependant, place):
    for parameter in parameters(dependant, place):
        model = next(models_in(parameter.field_info.annotation), None)
        yield from model.model_fields if model else [parameter.alias]


def routes_of(world):
    return [route for route in iter_route_contexts(world.client.app.routes) if getattr(route, "dependant", 0)]


def said(response):
    if response.headers["content-type"].startswith("text/html"):
        return unescape(re.search(r'(?:class="report"|role="alert")>([^<]+)', response.text)[1])
    return response.json()["detail"]


def test_every_type_of_error_has_words():
    for error in list_all_errors():
        if error["type"] != "value_error":
            given = {**error, "loc": ("size",), "msg": error["example_message_python"]}
            sentence = fault_of(given | {"ctx": error["example_context"] or {}}).sentence()
            assert not INTERNALS.search(sentence), sentence


@on_sqlite
def test_every_key_of_every_model_is_refused_in_words(world):
    models = set(models_in(ChallengeConfig))
    for route in routes_of(world):
        for parameter in [*parameters(route.dependant, "body"), *parameters(route.dependant, "query")]:
            models.update(models_in(parameter.field_info.annotation))
    sentences = set()
    for model in models:
        for values in ({key: value} for key in model.model_fields for value in BAD_VALUES):
            try:
                model.model_validate(values)
            except ValidationError as error:
                sentences.update(fault_of(each).sentence() for each in error.errors())
            except ServiceError as error:
                sentences.add(str(error))
    assert len(sentences) > 100
    assert [each for each in sentences if INTERNALS.search(each) or each.endswith("is not valid.")] == []


@on_sqlite
@pytest.mark.slow
def test_every_route_refuses_in_words(world):
    organizer, refusals = world.organizer, {}
    world.client.post("/sign-in", data={"email": organizer.email, "password": PASSWORD})
    for route in routes_of(world):
        url = re.sub(
            r"\{(\w+)\S*?\}", lambda key: {"slug": "pvps", "split": "test"}.get(key[1], "x"), route.path
        )
        query, body = (list(keys_of(route.dependant, place)) for place in ("query", "body"))
        attempts = [{"params": dict.fromkeys(query, value)} for value in ("-7", "?\0") if query]
        attempts += [{"json": dict.fromkeys(body, value)} for value in ([[]], "?\0") if body]
        attempts += [{"content": "{", "headers": {"Content-Type": "application/json"}}] * bool(body)
        attempts += [{}] * ("/x" in url)
        for method in set(route.methods) - {"HEAD"}:
            for options in attempts:
                response = organizer.request(method, url, **options)
                assert response.status_code < 500, (method, url, options)
                if response.status_code == 422:
                    refusals[said(response)] = url
    assert len(refusals) > 40
    assert {words: url for words, url in refusals.items() if INTERNALS.search(words)} == {}


@on_sqlite
def test_the_api_names_the_field(world):
    dates = {"opens_at": "2031-01-01T00:00:00Z", "closes_at": "2030-01-01T00:00:00Z"}
    cases = [
        (TEST, dates, "closes_at", "The closing time must be after the opening time."),
        (TEST, {"quota": {"days": 0}}, "quota.days", "The quota's number of days must be at least 1."),
        (TEST, {"weights": {"wstq": 0}}, "weights.wstq", 'The weight of "wstq" must be greater than 0.'),
        (TEST, {"lables": "public"}, "lables", 'There is no key "lables".'),
        (
            CHALLENGE,
            {"combined": {"splits": {"test": 1}}},
            "combined.splits",
            "The combined leaderboard needs at least two splits.",
        ),
    ]
    for url, changes, field, words in cases:
        problem = world.organizer.patch(url, **changes).json()
        assert (problem["detail"], problem["errors"]) == (words, [{"field": field, "detail": words}])


@on_sqlite
def test_a_bad_query_offers_the_page_without_it(world):
    page = world.visitor.get("/challenges/pvps/test?page=two&q=owl")
    assert (page.status_code, said(page)) == (422, "The page must be a whole number.")
    assert 'href="/challenges/pvps/test?q=owl"' in page.text


@pytest.mark.parametrize(
    "text",
    [
        "2027-05-31T13:00:00 01:00",
        "2027-05-31 13:00  0100",
        "2027-05-31T13:00:00.0 01",
        "2027-05-31 12:00 UTC",
    ],
)
def test_a_plus_that_became_a_space_is_taken(text):
    assert zoned_time(text) == datetime(2027, 5, 31, 12, tzinfo=UTC)


def test_a_time_of_day_is_not_taken_for_a_zone():
    with pytest.raises(ValueError, match="a zone"):
        zoned_time("2027-05-31 13:00")


@on_sqlite
def test_a_date_to_come_is_not_shown_as_past(world):
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    for board in ("test", "combined"):
        for days, words in ((-2, "as it stood at"), (2, "is still to come")):
            day = datetime.now(UTC).date() + timedelta(days)
            page = world.visitor.get(f"/challenges/pvps/{board}?as_of={day}T12:00:00+01:00").text
            assert re.findall("as it stood at|is still to come", page) == [words]
            assert f"{day} 11:00:00 UTC" in page


def test_a_size_is_read_whole_or_refused():
    for text, size in {"500MB": 500 * 10**6, "1.5 GiB": 3 * 2**29, "1,024 MiB": 2**30}.items():
        assert SplitSettings(max_upload_size=text).max_upload_size == size
    for text in ("1500,5 GB", "5 000 MB", "2000 G B"):
        with pytest.raises(ValidationError, match="no comma"):
            SplitSettings(max_upload_size=text)


@on_sqlite
def test_a_reset_link_is_listed_until_its_own_organizers_revoke_it(world):
    member = world.team("a")
    link = world.organizer.do("POST", f"{CHALLENGE}/accounts/reset-link", email=member.email)["link"]
    other = world.person("other", is_organizer=True)
    other.do("POST", "/api/v1/challenges", slug="other", title="Other")
    revoke = "accounts/revoke-reset-link"

    assert other.post(f"/api/v1/challenges/other/{revoke}", json={"email": member.email}).status_code == 404
    [listed] = world.organizer.do("GET", f"{CHALLENGE}/accounts/reset-links")["links"]
    assert listed["email"] == member.email
    world.organizer.do("POST", f"{CHALLENGE}/{revoke}", email=member.email)

    assert world.organizer.do("GET", f"{CHALLENGE}/accounts/reset-links") == {"links": []}
    assert (
        world.visitor.post("/api/v1/passwords", json={"link": link, "password": PASSWORD}).status_code == 404
    )
