"""The host's logo."""

from dataclasses import dataclass
from importlib.resources import files
from xml.etree import ElementTree

from roadboard.errors import RoadboardError
from roadboard_server.challenges.picture_files import is_svg, web_picture
from roadboard_server.settings import ENV_PREFIX, Settings

_LONGEST_SIDE = 512
_SVG = "image/svg+xml"
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


@dataclass(frozen=True)
class Logo:
    data: bytes
    media_type: str

    @property
    def unfurls(self) -> bool:
        """Chats and social networks show no SVG."""
        return self.media_type != _SVG


def read_logo(settings: Settings) -> Logo:
    try:
        data = (settings.site_logo or files("roadboard_web") / "static" / "icon.svg").read_bytes()
        if is_svg(data):
            _require_showable(data)
            return Logo(data, _SVG)
        picture = web_picture(data, _LONGEST_SIDE, may_move=False)
    except OSError as error:
        raise RoadboardError(f"{ENV_PREFIX}SITE_LOGO: {settings.site_logo}: {error.strerror}.") from None
    except RoadboardError as refusal:
        raise RoadboardError(f"{ENV_PREFIX}SITE_LOGO: {refusal}") from None
    return Logo(picture.data, picture.media_type)


def _require_showable(svg: bytes) -> None:
    """An SVG that was copied out of a web page lacks its namespace, and a browser would show nothing."""
    try:
        tag = ElementTree.fromstring(svg).tag
    except ElementTree.ParseError as error:
        raise RoadboardError(f"This SVG file is not valid XML: {error}.") from None
    if tag != f"{{{_SVG_NAMESPACE}}}svg":
        raise RoadboardError(f'An SVG file must start with <svg xmlns="{_SVG_NAMESPACE}">.')
