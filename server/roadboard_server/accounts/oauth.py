"""The authorization code flow, with an OpenID Connect provider or GitHub.

It is asynchronous, so a provider that hangs holds none of the threads that serve pages. Nothing is kept
between requests, so any process can finish what another began, and a provider's new keys count at once.
"""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.common.security import is_secure_transport
from authlib.integrations.base_client import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.starlette_client import StarletteIntegration, StarletteOAuth2App
from joserfc.errors import JoseError

from roadboard.util.problems import printable
from roadboard_server.accounts.providers import GITHUB, GOOGLE, Profile, Provider, ProviderTrouble
from roadboard_server.accounts.users import require_address
from roadboard_server.errors import Forbidden, Invalid

_PATIENCE_SECONDS = 15
_LONGEST_SUBJECT = 255
# What Authlib and the code below raise for an answer of another shape than the standard's.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, JoseError, httpx2.InvalidURL)

_tls = functools.cache(httpx2.create_ssl_context)
"""Making one for each request would hold up the event loop."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Authorization:
    """What the provider's answer must fit. Only the browser that was sent there holds it."""

    redirect_uri: str
    state: str = field(repr=False)
    code_verifier: str = field(repr=False)
    nonce: str = field(repr=False)
    """Empty for GitHub, which gives no ID token."""


async def authorize(provider: Provider, redirect_uri: str, *, ask_again: bool) -> tuple[str, Authorization]:
    """Returns the provider's page. With `ask_again`, it should not let the person straight through."""
    knows_login = not provider.is_github and provider.issuer != GOOGLE
    prompt = {"prompt": "login" if knows_login else "select_account"} if ask_again else {}
    async with _client(provider) as client:
        made = await client.create_authorization_url(redirect_uri, **prompt)
    return made["url"], Authorization(
        redirect_uri, made["state"], made["code_verifier"], made.get("nonce", "")
    )


async def fetch_profile(provider: Provider, asked: Authorization, answer: Mapping[str, str]) -> Profile:
    """`answer` is the query with which the browser came back. The provider's tokens are not kept."""
    if answer.get("error") == "access_denied":
        raise Forbidden(f"The sign-in was cancelled or refused at {provider.title}, so nothing was changed.")
    if "code" not in answer:
        raise _trouble(provider, f'It answered "{printable(answer.get("error", ""))}".')
    async with _client(provider) as client:
        token = await client.fetch_access_token(
            asked.redirect_uri, code=answer["code"], code_verifier=asked.code_verifier
        )
        subject, addresses = await (
            _github_user(client, token) if provider.is_github else _openid_user(client, token, asked.nonce)
        )
        if not (0 < len(subject) <= _LONGEST_SUBJECT and subject.isprintable()):
            raise ValueError("The subject is not an identifier.")
        return Profile(provider.issuer, subject, _usable(addresses))


async def _openid_user(client: StarletteOAuth2App, token: Any, nonce: str) -> tuple[str, list[str]]:
    issuer = client.server_metadata["issuer"]
    spellings = [issuer, GOOGLE.partition("://")[2]] if issuer == GOOGLE else [issuer]
    claims = await client.parse_id_token(token, nonce, {"iss": {"essential": True, "values": spellings}})
    if claims is None:
        raise ValueError("The answer has no ID token.")
    # In this flow, the standard lets a provider keep the address out of the ID token.
    if _is_verified(claims) is None and "userinfo_endpoint" in client.server_metadata:
        claims = await client.userinfo(token=token | {"userinfo": claims})
    return claims["sub"], [claims["email"]] if _is_verified(claims) else []


def _is_verified(claims: Mapping[str, Any]) -> bool | None:
    """None if they do not say. Microsoft Entra has a claim of its own in place of the standard's."""
    verdict = claims.get("email_verified", claims.get("xms_edov"))
    return verdict in (True, "true") if claims.get("email") and verdict is not None else None


async def _github_user(client: StarletteOAuth2App, token: Any) -> tuple[str, list[str]]:
    """By number, since a login name can pass to someone else. The profile's own address may be unverified."""
    user, emails = [
        (await client.get(path, token=token)).raise_for_status().json()
        for path in ("user", "user/emails?per_page=100")
    ]
    verified = sorted((each for each in emails if each["verified"]), key=lambda each: not each["primary"])
    return str(int(user["id"])), [
        each["email"] for each in verified if "@users.noreply." not in each["email"]
    ]


def _usable(addresses: list[str]) -> tuple[str, ...]:
    usable = []
    for address in addresses:
        with suppress(Invalid):
            usable.append(require_address(address))
    return tuple(usable)


@asynccontextmanager
async def _client(provider: Provider) -> AsyncIterator[StarletteOAuth2App]:
    """Whatever goes wrong with the provider in the block becomes a `ProviderTrouble`."""
    _require_settings(provider)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            yield _github_client(provider) if provider.is_github else await _openid_client(provider)
    except (TimeoutError, httpx2.TransportError) as error:
        raise _trouble(provider, "This site cannot reach it.", error) from None
    except httpx2.HTTPStatusError as error:
        status, address = error.response.status_code, error.request.url
        raise _trouble(provider, f"It answered with status {status} at {address}.") from None
    except MismatchingIssuerError as error:
        raise _trouble(
            provider, f"It names another issuer than {provider.variable('issuer')}.", error
        ) from None
    except InvalidIDTokenError as error:
        raise _trouble(provider, "Its answer did not pass this site's checks.", error) from None
    except AuthlibBaseError as error:
        raise _trouble(provider, f'It answered "{printable(str(error.error))}".', error) from None
    except (httpx2.HTTPError, *_MALFORMED) as error:
        raise _trouble(provider, "Its answer is not that of a sign-in provider.", error) from None


def _require_settings(provider: Provider) -> None:
    for key in ("issuer", "client_id", *["client_secret"] * provider.is_github):
        if not getattr(provider, key):
            raise _trouble(provider, f"{provider.variable(key)} is not set.")
    if not is_secure_transport(provider.issuer):
        raise _trouble(provider, f"{provider.variable('issuer')} must start with https://.")


async def _openid_client(provider: Provider) -> StarletteOAuth2App:
    discovery = f"{provider.issuer}/.well-known/openid-configuration"
    client = _new_client(provider, "openid email", server_metadata_url=discovery)
    metadata = await client.load_server_metadata()
    if "email" not in metadata.get("scopes_supported", ["email"]):  # Such as ORCID.
        client.client_kwargs["scope"] = "openid"
    methods = metadata.get("token_endpoint_auth_methods_supported", ())
    if provider.client_secret and "client_secret_post" in methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _github_client(provider: Provider) -> StarletteOAuth2App:
    return _new_client(
        provider,
        "user:email",
        authorize_url=f"{provider.issuer}/login/oauth/authorize",
        access_token_url=f"{provider.issuer}/login/oauth/access_token",
        api_base_url="https://api.github.com/" if provider.issuer == GITHUB else f"{provider.issuer}/api/v3/",
        token_endpoint_auth_method="client_secret_post",
    )


def _new_client(provider: Provider, scope: str, **options: Any) -> StarletteOAuth2App:
    return StarletteOAuth2App(
        StarletteIntegration(provider.name),
        client_id=provider.client_id,
        client_secret=provider.client_secret or None,
        client_kwargs={
            "scope": scope,
            "code_challenge_method": "S256",
            "timeout": _PATIENCE_SECONDS,
            "verify": _tls(),
        },
        **options,
    )


def _trouble(provider: Provider, reason: str, error: Exception | None = None) -> ProviderTrouble:
    cause = f" {type(error).__name__}: {printable(str(error), 500)}" if error else ""
    _log.warning("Signing in with %s failed. %s%s", provider.name, reason, cause)
    return ProviderTrouble(
        f"Signing in with {provider.title} does not work just now. {reason} "
        "Try again, and tell the site's host if it goes on."
    )
