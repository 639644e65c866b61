"""Keeps an example of each route, and checks what the reference says about who may call it."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import httpx

from docs.generate.example_site import ExampleSite


class Access(Enum):
    ANYONE = "anyone"
    VIEWERS = "anyone who may see the submission"
    LABEL_VIEWERS = "anyone who may see both the submission and the ground truth"
    DOWNLOADERS = "the challenge's organizers, or anyone if the split shares its ground truth"
    ACCOUNT = "anyone with an account"
    TEAM = "members of a team"
    OWN_TEAM = "members of the submission's team"
    INSIDERS = "members of the submission's team, and the challenge's organizers"
    UPLOADER = "the person who started the upload"
    CREATOR = "accounts that the host has made organizers"
    ORGANIZER = "the challenge's organizers"
    OPERATOR = "whoever has the metrics token"


@dataclass(frozen=True)
class Example:
    access: Access
    response: httpx.Response | None


class Recorder:
    def __init__(self, site: ExampleSite) -> None:
        self.site = site
        self.examples: dict[str, Example] = {}
        self.error: httpx.Response
        self.names: dict[str, object] = {}
        """The present value of each `{name}` in a route."""
        self.senders: dict[Access, Any] = {}
        """Who makes the requests that need each access."""
        self.outsiders: dict[Access, Any] = {}
        """For each access, someone who only just lacks it."""

    def send(self, person: Any, route: str, **options: Any) -> httpx.Response:
        method, path = route.format(**self.names).split()
        response: httpx.Response = person.request(method, path, **options)
        return response

    def do(self, person: Any, route: str, **options: Any) -> httpx.Response:
        """A request that must succeed."""
        response = self.send(person, route, **options)
        if not response.is_success:
            raise RuntimeError(f"{route} got {response.status_code}: {response.text}")
        return response

    def show(self, access: Access, route: str, sender: Any = None, **options: Any) -> httpx.Response:
        """A request that becomes the route's example, once someone without that access has been refused."""
        outsider = self.outsiders.get(access)
        if outsider and self.send(outsider, route, **options).status_code not in (401, 403, 404):
            raise RuntimeError(f"{route} is not only for {access.value}.")
        response = self.do(sender or self.senders[access], route, **options)
        self.examples[route] = Example(access, response)
        return response

    def without_example(self, access: Access, route: str) -> None:
        self.examples[route] = Example(access, None)
