"""The Django site around django-oauth-toolkit's OpenID Connect provider. Import it after `django.setup`."""

from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import include, path
from oauth2_provider.oauth2_validators import OAuth2Validator

from tests.support.providers import OpenId


class Validator(OAuth2Validator):
    oidc_claim_scope = OAuth2Validator.oidc_claim_scope | {"xms_edov": "email"}

    def get_additional_claims(self, request):
        """The ID token of a subject named terse… has no address, which is then only in the user info."""
        subject = request.user.username
        is_kept_out = subject.startswith("terse") and request.grant_type == "authorization_code"
        return {"sub": subject} | ({} if is_kept_out else OpenId.claims[subject])


def sign_in(request):
    if request.method == "GET":
        return HttpResponse(
            '<form method="post"><label>Who <input name="sub"></label><button>Go</button></form>'
        )
    login(request, User.objects.get_or_create(username=request.POST["sub"])[0])
    return HttpResponseRedirect(request.GET["next"])


def tampering(get_response):
    return lambda request: OpenId.tamper(request.path, get_response(request))


urlpatterns = [path("accounts/login/", sign_in), path("", include("oauth2_provider.urls"))]
