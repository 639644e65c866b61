"""People's addresses and data."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from roadboard import RoadboardError
from roadboard.util.problems import printable
from roadboard_cli.admin.common import Email, Slug, print_json, print_rows
from roadboard_cli.site_loader import configured_site

app = typer.Typer()


@app.command()
def erase_user(
    email: Email,
    yes: Annotated[bool, Option("--yes", "-y", help="Go ahead without being asked.")] = False,
    with_files: Annotated[
        bool,
        Option(
            "--with-files",
            help="Also delete the scored files that hold the address. They can then not be rescored.",
        ),
    ] = False,
) -> None:
    """Delete an account for good, and erase its address everywhere in the database.

    Leaderboards and final rankings stay as they are. It says what would happen, and asks. In a script it
    needs `--yes`. It also erases an address that has no account, such as a rejected one.
    """
    with configured_site() as site:
        from roadboard_server.personal_data.host_erasure import describe_erasure, erase_by_host

        for sentence in describe_erasure(site, email):
            print(printable(sentence, 4000))
        if not yes:
            if not (sys.stdin.isatty() and sys.stdout.isatty()):
                raise RoadboardError("Nothing was changed. To go ahead, add --yes.")
            typer.confirm("Go ahead?", abort=True)
        erase_by_host(site, email, with_files=with_files)
    print("Erased. Earlier backups still hold the address.")


@app.command()
def export_user(email: Email) -> None:
    """Print all that the site has stored about a person, as JSON."""
    with configured_site() as site, site.db.read() as session:
        from roadboard_server.accounts.users import find_user, get_user
        from roadboard_server.personal_data.export import export

        print_json(export(session, find_user(session, email) or get_user(session, email)))


@app.command()
def change_address(
    email: Email, new_email: Annotated[str, Argument(metavar="NEW_EMAIL", help="The address to give it.")]
) -> None:
    """Change an account's address at once, without a link or an approval."""
    with configured_site() as site:
        from roadboard_server.personal_data.address_approvals import change_by_host

        print(f"The account's address is now {change_by_host(site, email, new_email)}.")


@app.command()
def address_changes(
    slug: Slug,
    approve: Annotated[
        tuple[str, str] | None,
        Option(metavar="EMAIL NEW_EMAIL", help="Vouch for this account's new address."),
    ] = None,
    reject: Annotated[str | None, Option(metavar="EMAIL", help="Reject this account's new address.")] = None,
) -> None:
    """List the new addresses that wait for a challenge's approval, or decide on one."""
    with configured_site() as site:
        from roadboard_server.challenges.audit import SystemActor
        from roadboard_server.organizing.context import organizer_read
        from roadboard_server.personal_data.address_approvals import decide_on_change, waiting_changes

        if approve:
            decide_on_change(site, SystemActor.HOST, slug, *approve)
        if reject:
            decide_on_change(site, SystemActor.HOST, slug, reject, None)
        with organizer_read(site, SystemActor.HOST, slug) as context:
            print_rows((each.email, each.new_email) for each in waiting_changes(context))
