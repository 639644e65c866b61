"""Sign-in providers on loopback: django-oauth-toolkit, and a stand-in that follows GitHub's documentation."""

import base64
import functools
import hashlib
import json
import os
import secrets
import threading
from contextlib import contextmanager
from typing import ClassVar
from unittest import mock
from urllib.parse import parse_qsl, urlencode, urlsplit

import django
import httpx
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from joserfc.jwk import RSAKey

_SITE = "tests.support.openid_site"


@contextmanager
def serving(app):
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(app)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@functools.cache
def _set_up_django(folder):
    """It can be done only once in a process."""
    settings.configure(
        SECRET_KEY=secrets.token_hex(32),
        ALLOWED_HOSTS=["*"],
        LOGGING_CONFIG=None,
        ROOT_URLCONF=_SITE,
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": folder / "provider.sqlite",
                "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
            }
        },
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
        MIGRATION_MODULES=dict.fromkeys(("auth", "contenttypes", "oauth2_provider")),
        MIDDLEWARE=[
            f"{_SITE}.tampering",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "PKCE_REQUIRED": True,
            "OIDC_RSA_PRIVATE_KEY": RSAKey.generate_key(2048).as_pem(private=True).decode(),
            "SCOPES": {"openid": "", "email": ""},
            "OAUTH2_VALIDATOR_CLASS": f"{_SITE}.Validator",
        },
    )
    django.setup()
    call_command("migrate", run_syncdb=True, skip_checks=True, verbosity=0)


class OpenId:
    """It shares no code with Authlib, and checks PKCE, the client's secret and the redirect address."""

    claims: ClassVar = {}

    def __init__(self, url):
        self.url, self._http = url, httpx.Client()

    @staticmethod
    def tamper(path, response):
        return response

    def register(self, callback):
        """The site's settings for it."""
        client = django.apps.apps.get_model("oauth2_provider.Application").objects.create(
            client_secret=(secret := secrets.token_urlsafe()),
            client_type="confidential",
            authorization_grant_type="authorization-code",
            algorithm="RS256",
            redirect_uris=callback,
            skip_authorization=True,
        )
        return {"issuer": self.url, "client_id": client.client_id, "client_secret": secret}

    def add(self, subject, email, is_verified=True):
        self.claims[subject] = {"email": email, "email_verified": is_verified}

    def answer(self, url, **form):
        """Where the browser is sent once the person has filled in the provider's page."""
        self._http.cookies.clear()
        signed_in = self._http.post(self._http.get(url).next_request.url, data=form)
        return self._http.get(signed_in.next_request.url).headers["Location"]


class GitHub:
    def __init__(self):
        self.codes, self.tokens = {}, {}

    def settings(self):
        return {"issuer": self.url, "client_id": "the id", "client_secret": "the secret"}

    def answer(self, url, number, *emails):
        """Each address comes with whether it is verified. The last is the primary one."""
        assert url.startswith(f"{self.url}/login/oauth/authorize?")
        asked, code = dict(parse_qsl(urlsplit(url).query)), secrets.token_hex(10)
        self.codes[code] = asked | {"id": number, "emails": emails}
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def __call__(self, environ, start_response):
        request, status, answer = WSGIRequest(environ), "200 OK", {}
        granted = self.tokens.get(request.headers.get("Authorization"))
        if request.path == "/login/oauth/access_token":
            answer = self._exchange(request.POST)
        elif granted and request.path == "/api/v3/user":
            answer = {"id": granted["id"], "login": secrets.token_hex(4), "email": "public@example.org"}
        elif granted and request.path == "/api/v3/user/emails" and "user:email" in granted["scope"]:
            answer = [
                {"email": email, "verified": is_verified, "primary": email == granted["emails"][-1][0]}
                for email, is_verified in granted["emails"]
            ]
        else:
            status = "404 Not Found"
        start_response(status, [])
        as_json = granted or "application/json" in request.headers["Accept"]
        return [(json.dumps if as_json else urlencode)(answer).encode()]

    def _exchange(self, form):
        """Refusals have status 200 too."""
        asked, token = self.codes.pop(form["code"]), f"gho_{secrets.token_hex(18)}"
        if (form.get("client_id"), form.get("client_secret")) != ("the id", "the secret"):
            return {"error": "incorrect_client_credentials"}
        digest = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        given = ["S256", digest.rstrip(b"=").decode(), form["redirect_uri"]]
        if given != [asked[key] for key in ("code_challenge_method", "code_challenge", "redirect_uri")]:
            return {"error": "bad_verification_code"}
        self.tokens[f"Bearer {token}"] = asked
        return {"access_token": token, "scope": asked["scope"], "token_type": "bearer"}


@contextmanager
def running_openid(tmp_path_factory):
    # Playwright keeps an event loop in the test's thread, in which Django would refuse to query.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"):
        _set_up_django(tmp_path_factory.getbasetemp())
        with serving(WSGIHandler()) as url:
            yield OpenId(url)


@contextmanager
def running_github():
    provider = GitHub()
    with serving(provider) as provider.url:
        yield provider
