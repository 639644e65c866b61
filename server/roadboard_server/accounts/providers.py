"""The sign-in providers that the host has set. docs/sign-in.md explains their settings."""

from dataclasses import dataclass, field
from http import HTTPStatus

from roadboard_server.errors import NotFound, ServiceError
from roadboard_server.settings import ENV_PREFIX, Settings

GITHUB, GOOGLE = "https://github.com", "https://accounts.google.com"


class ProviderTrouble(ServiceError):
    status = HTTPStatus.SERVICE_UNAVAILABLE


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    issuer: str
    """Without a last slash."""
    client_id: str
    client_secret: str = field(repr=False)

    @property
    def is_github(self) -> bool:
        return self.name == "github"

    def variable(self, key: str) -> str:
        return f"{ENV_PREFIX}SIGN_IN__{self.name}__{key}".upper()


@dataclass(frozen=True)
class Profile:
    """Whom a provider has vouched for."""

    issuer: str
    subject: str
    addresses: tuple[str, ...]
    """Only those that it has verified, the main one first."""


def providers_of(settings: Settings) -> list[Provider]:
    """Even those whose settings are incomplete, so that trying one tells the host what is missing."""
    return [
        Provider(
            name,
            given.title or ("GitHub" if name == "github" else name.replace("_", " ").title()),
            given.issuer.rstrip("/") or (GITHUB if name == "github" else ""),
            given.client_id,
            given.client_secret,
        )
        for name, given in sorted(settings.sign_in.items())
    ]


def get_provider(settings: Settings, name: str) -> Provider:
    for provider in providers_of(settings):
        if provider.name == name:
            return provider
    raise NotFound("This site has no such way to sign in.")
