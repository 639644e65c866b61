import hmac

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from roadboard_server.errors import NotFound, NotSignedIn
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.operations.monitoring import exposition

router = APIRouter(tags=["Operations"])


@router.get("/healthz")
def health(site: CurrentSite) -> dict[str, str]:
    """Answers 200 when the site is ready, and 503 when its database is down. It does not check the broker."""
    with site.db.read() as session:
        session.execute(sa.select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(request: Request, site: CurrentSite) -> Response:
    """Returns the site's monitoring figures in Prometheus's format.

    Send the value of `ROADBOARD_METRICS_TOKEN` as the bearer token. The answer is 404 if that is not set.
    """
    if not (token := site.settings.metrics_token):
        raise NotFound("This site serves no metrics.")
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()):
        raise NotSignedIn("Send the metrics token.")
    return Response(exposition(site), media_type=CONTENT_TYPE_PLAIN_0_0_4)
