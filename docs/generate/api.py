"""The API reference, from the OpenAPI description and the recorded examples."""

import json
from collections import defaultdict
from typing import Any

from docs.generate.example_site import example_site
from docs.generate.example_text import exchange_text, stable
from docs.generate.markdown import blocks, code_list, default_text, render, sentences, table
from docs.generate.recorder import Example, Recorder
from docs.generate.scenario import call_every_route

Json = dict[str, Any]
_MOST_REPEATED_KEYS = 3


def page() -> str:
    with example_site() as site:
        recorder = Recorder(site)
        call_every_route(recorder)
        description = site.world.client.app.openapi()
    by_tag = defaultdict[str, Json](dict)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            if (route := f"{method.upper()} {path}") not in recorder.examples:
                raise LookupError(f"Add an example of {route} to docs/generate/scenario.py.")
            by_tag[operation["tags"][0]][route] = operation
    writer = _RouteWriter(description["components"]["schemas"])

    def sections(tag: str, routes: Json) -> str:
        return blocks(*(writer.section(route, routes[route], recorder.examples[route]) for route in routes))

    return stable(render("api.md.jinja", by_tag, sections, error=exchange_text(recorder.error)))


class _RouteWriter:
    """Shows each long list of keys and each long answer once, and later names the route that has it."""

    def __init__(self, schemas: dict[str, Json]) -> None:
        self._schemas = schemas
        self._first_routes: dict[str, str] = {}
        self._described_answers: list[Json] = []

    def section(self, route: str, operation: Json, example: Example) -> str:
        # A dry run's 200 comes beside any other status.
        status = max(each for each in operation["responses"] if each.startswith("2"))
        success = operation["responses"][status]
        query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
        has_preview = any(each["name"] == "dry_run" for each in query)
        query = [each for each in query if each["name"] not in ("dry_run", "confirm")]
        query_schema = {
            "properties": {each["name"]: each["schema"] for each in query},
            "required": [each["name"] for each in query if each["required"]],
        }
        answer = self._json_schema(success)
        earlier = self._earlier(route, answer)
        return blocks(
            f"#### `{route}`",
            operation["description"],
            sentences(
                f"**Who:** {example.access.value}.",
                f"**Answer:** {status}{f', like that of `{earlier}`' * bool(earlier)}.",
                "It has a [preview](previews.md#in-the-api)." * has_preview,
            ),
            self._keys(route, "Query", query_schema),
            self._keys(route, "Body", self._json_schema(operation.get("requestBody", {}))),
            table(("Answer key", "Meaning"), self._described(answer)) * self._is_new(answer),
            exchange_text(example.response, with_answer=not earlier) if example.response else "",
        )

    def _earlier(self, route: str, schema: Json) -> str | None:
        if len(schema.get("properties", ())) <= _MOST_REPEATED_KEYS:
            return None
        first = self._first_routes.setdefault(json.dumps(schema), route)
        return None if first == route else first

    def _is_new(self, answer: Json) -> bool:
        is_new = answer not in self._described_answers
        self._described_answers.append(answer)
        return is_new

    def _json_schema(self, message: Json) -> Json:
        return self._resolved(message.get("content", {}).get("application/json", {}).get("schema", {}))

    def _resolved(self, schema: Json) -> Json:
        """Without the reference, and without the choice of null."""
        schema = schema.get("anyOf", [schema])[0]
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _keys(self, route: str, place: str, schema: Json) -> str:
        if earlier := self._earlier(route, schema):
            return f"**{place}:** as for `{earlier}`."
        rows, others, required = [], [], schema.get("required", ())
        for name, key in sorted(
            schema.get("properties", {}).items(), key=lambda each: each[0] not in required
        ):
            if "description" in key:
                # A PATCH leaves alone what it does not give, so no default applies.
                default = None if route.startswith("PATCH") else key.get("default")
                kind = self._type(key) + ", required" * (name in required)
                rows.append((f"`{name}`", kind, sentences(key["description"], default_text(default))))
            else:
                others.append(name)
        return blocks(
            table((f"{place} key", "Type", "Meaning"), rows),
            f"{f'Other {place.lower()}' if rows else place} keys: {code_list(others)}." * bool(others),
        )

    def _type(self, key: Json) -> str:
        schema = self._resolved(key)
        if "enum" in schema:
            return code_list(schema["enum"])
        return "time" if schema.get("format") == "date-time" else str(schema["type"])

    def _described(self, schema: Json, prefix: str = "") -> list[tuple[str, str]]:
        """The keys that the example alone does not explain, those in lists of objects included."""
        rows = []
        for name, key in schema.get("properties", {}).items():
            if "description" in key:
                rows.append((f"`{prefix}{name}`", key["description"]))
            if "items" in key:
                rows += self._described(self._resolved(key["items"]), f"{prefix}{name}[].")
        return rows
