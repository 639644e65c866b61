"""Taking back a password link."""

import typer

from roadboard_cli.admin.common import Email
from roadboard_cli.site_loader import configured_site

app = typer.Typer()


@app.command()
def revoke_reset_link(email: Email) -> None:
    """Make an account's unused password links stop working."""
    with configured_site() as site, site.db.write() as session:
        from roadboard_server.organizing.reset_links import revoke_links_by_host

        revoke_links_by_host(session, email)
    print("The account's reset links no longer work.")
