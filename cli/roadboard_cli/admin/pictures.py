"""A challenge's cover, and the pictures in its texts."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard_cli.admin.common import Slug, organizer_context, print_rows
from roadboard_cli.site_loader import configured_settings

app = typer.Typer()


@app.command()
def add_picture(
    slug: Slug,
    file: Annotated[Path, Argument(metavar="FILE", help="A JPEG, PNG, WebP, AVIF or GIF file.")],
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="In place of the file's name. `cover` makes it the cover."),
    ] = None,
) -> None:
    """Add a cover, or a picture for the description and the rules. It replaces one of the same name."""
    configured_settings()  # It explains a missing server extra.
    from roadboard_server.challenges.pictures import COVER
    from roadboard_server.organizing.pictures import NewPicture, put_picture

    new = NewPicture.read(file)
    with organizer_context(slug) as context:
        picture = put_picture(context, file.name if name is None else name, new)
    print("The cover is set." if picture.name == COVER else f"Added. Show it with: {picture.markdown}")


@app.command()
def remove_picture(
    slug: Slug, name: Annotated[str, Argument(metavar="NAME", help="The picture's name, or `cover`.")]
) -> None:
    """Remove a challenge's cover, or another of its pictures."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import pictures

        pictures.remove_picture(context, name)
    print("Removed.")


@app.command("pictures")
def list_pictures(slug: Slug) -> None:
    """List a challenge's pictures, with their sizes and addresses."""
    with organizer_context(slug, changes=False) as context:
        from roadboard_server.challenges.pictures import pictures_of

        print_rows(
            (name, f"{each.width}x{each.height}", context.site.settings.link(each.path(context.challenge)))
            for name, each in pictures_of(context.session, context.challenge).items()
        )
