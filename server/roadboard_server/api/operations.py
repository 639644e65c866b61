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
    """200 when the site is ready, and 503 without its database. It needs no broker."""
    with site.db.read() as session:
        session.execute(sa.select(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(request: Request, site: CurrentSite) -> Response:
    """For Prometheus, with the host's metrics token. 404 where none is set."""
    if not (token := site.settings.metrics_token):
        raise NotFound("This site serves no metrics.")
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()):
        raise NotSignedIn("Send the metrics token.")
    return Response(exposition(site), media_type=CONTENT_TYPE_PLAIN_0_0_4)
