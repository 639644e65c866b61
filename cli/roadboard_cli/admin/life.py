"""Publishing, archiving and deleting a challenge."""

from typing import Annotated

import typer
from typer import Argument

from roadboard_cli.admin.common import Slug, organizer_context, slug_and_name
from roadboard_cli.admin.previews import previewed

app = typer.Typer()


@app.command()
@previewed
def publish(slug: Slug) -> None:
    """Show a draft to everyone, or take a challenge out of the archive."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import life

        life.publish(context)
    print(f"{context.challenge.title} is published.")


@app.command()
@previewed
def unpublish(slug: Slug) -> None:
    """Make a challenge a draft again, which only its organizers see."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import life

        life.unpublish(context)
    print(f"{context.challenge.title} is a draft.")


@app.command()
@previewed
def archive(slug: Slug) -> None:
    """Make a challenge read-only. Everyone can still read it, and `admin publish` undoes this."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import life

        life.archive(context)
    print(f"{context.challenge.title} is archived.")


@app.command()
@previewed
def delete(
    path: Annotated[
        str,
        Argument(
            metavar="CHALLENGE[/SPLIT]", help="A challenge, such as `pvps`, or a split, such as `pvps/test`."
        ),
    ],
) -> None:
    """Delete a challenge or a split for good, with its submissions.

    It says what would go, and asks. In a script it needs `--yes`.
    """
    slug, name = slug_and_name(path) if "/" in path else (path, None)
    with organizer_context(slug) as context:
        from roadboard_server.organizing import deletion

        if name is None:
            deletion.delete_challenge(context)
        else:
            deletion.delete_split(context, context.split(name), must_confirm=True)
    print(f"Deleted {path}.")
