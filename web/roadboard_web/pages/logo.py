"""The site's logo."""

from fastapi import APIRouter, Request, Response

from roadboard_web.logo import Logo

router = APIRouter()


@router.get("/static/logo")
async def logo(request: Request) -> Response:
    """Under /static, which a browser may keep also while someone is signed in."""
    found: Logo = request.app.state.logo
    return Response(found.data, media_type=found.media_type)
