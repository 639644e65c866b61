"""Talking to a challenge's teams."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard_cli.admin.common import AsJson, Slug, organizer_context, print_json, print_rows
from roadboard_cli.admin.previews import previewed

app = typer.Typer()


@app.command()
@previewed
def announce(
    slug: Slug,
    text: Annotated[str, Argument(metavar="TEXT", help="Plain text. Its first line is its headline.")],
    mail: Annotated[bool, Option("--mail", help="Also mail it to the members of every team.")] = False,
    correct: Annotated[
        int | None,
        Option(metavar="ID", min=1, max=2**31 - 1, help="Replace the text of this announcement instead."),
    ] = None,
) -> None:
    """Post an announcement on a challenge's pages and in its feed."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import announcements
        from roadboard_server.text import counted

        if correct:
            posted = announcements.correct(context, correct, text, by_mail=mail)
        else:
            posted = announcements.post(context, text, by_mail=mail)
        settings, path = context.site.settings, posted.announcement.path
    print(f"Announcement {posted.announcement.id} is at {settings.link(path)}")
    if context.challenge.is_draft:
        print("The challenge is a draft, so only its organizers see this, and no mail is sent.")
    elif mail and settings.smtp_url:
        print(f"The server mails it to {counted(posted.recipients, 'member')}.")
    elif mail:
        print(
            f"This site sends no mail. For the addresses, run: roadboard admin addresses {slug}",
            file=sys.stderr,
        )


@app.command()
def announcements(
    slug: Slug,
    delete: Annotated[
        list[int] | None, Option(metavar="ID", min=1, max=2**31 - 1, help="Delete this announcement.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a challenge's announcements, newest first."""
    with organizer_context(slug, changes=bool(delete)) as context:
        from roadboard_server.challenges.announcement_models import announcements_of
        from roadboard_server.organizing import announcements
        from roadboard_server.times import readable_time

        for announcement_id in dict.fromkeys(delete or ()):
            announcements.delete(context, announcement_id)
        found = announcements_of(context.session, context.challenge)
    if as_json:
        keys = ("id", "text", "is_automatic", "posted_at", "corrected_at", "mailed_at")
        print_json([{key: getattr(each, key) for key in keys} for each in found])
    else:
        print_rows((each.id, readable_time(each.posted_at), " ".join(each.text.split())) for each in found)


@app.command()
def addresses(slug: Slug) -> None:
    """Print the e-mail addresses of every team's members, as CSV."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing.team_addresses import addresses_csv

        text = addresses_csv(context)
    sys.stdout.buffer.write(text.encode())
