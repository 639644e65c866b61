"""Accounts, organizers and ways in."""

import sys
from typing import Annotated

import typer
from typer import Option

from roadboard_cli.admin.common import Email, Slug, organizer_context, print_rows
from roadboard_cli.admin.previews import previewed
from roadboard_cli.site_loader import configured_site

app = typer.Typer()


@app.command()
def add_user(
    email: Email,
    organizer: Annotated[bool, Option("--organizer", help="Let the account create challenges.")] = False,
) -> None:
    """Create a verified account.

    In a terminal, it asks for a password. Otherwise it generates a password and prints it.
    """
    with configured_site() as site:
        from roadboard_server.accounts import passwords, users
        from roadboard_server.challenges import audit
        from roadboard_server.challenges.organizers import challenges_of
        from roadboard_server.organizing.accounts import let_create_challenges

        chosen = _ask_for_password() if sys.stdin.isatty() and sys.stdout.isatty() else ""
        password = chosen or passwords.generate_password()
        password_hash = passwords.hash_password(password)
        with site.db.write() as session:
            user = users.add_user(session, email, password_hash, replacing_unverified=True)
            audit.record(session, audit.SystemActor.HOST, None, "added an account", user.email)
            if organizer:
                let_create_challenges(site, session, user)
            taken_on = ", ".join(challenge.slug for challenge in challenges_of(session, user))
    print(f"Added {user.email}{' as an organizer' * organizer}{f' of {taken_on}' * bool(taken_on)}.")
    if not chosen:
        print(f"Password: {password}")


def _ask_for_password() -> str:
    question = "Password (empty to generate one)"
    return str(
        typer.prompt(question, default="", show_default=False, hide_input=True, confirmation_prompt=True)
    )


@app.command()
def token(email: Email) -> None:
    """Print a new API token for an account, and nothing else."""
    with configured_site() as site, site.db.write() as session:
        from roadboard_server.accounts.models import TokenKind
        from roadboard_server.accounts.tokens import issue_token
        from roadboard_server.accounts.users import get_user
        from roadboard_server.challenges import audit

        user = get_user(session, email)
        secret = issue_token(session, user, TokenKind.API, "from the host")
        audit.record(session, audit.SystemActor.HOST, None, "made an API token", user.email)
    print(secret)


@app.command()
def reset_link(email: Email) -> None:
    """Print a link at which an account's owner can choose a new password.

    The link works once, within 24 hours.
    """
    with configured_site() as site, site.db.write() as session:
        from roadboard_server.organizing.accounts import reset_link_by_host

        link = reset_link_by_host(site, session, email)
    print(link)


@app.command()
@previewed
def promote(email: Email) -> None:
    """Let an existing account create challenges."""
    with configured_site() as site, site.db.write() as session:
        from roadboard_server.accounts.users import get_user
        from roadboard_server.organizing.accounts import let_create_challenges

        let_create_challenges(site, session, get_user(session, email))


@app.command()
@previewed
def organizers(
    slug: Slug,
    add: Annotated[
        list[str] | None,
        Option(metavar="EMAIL", help="Make this account an organizer at once, without asking its owner."),
    ] = None,
    invite: Annotated[
        list[str] | None,
        Option(metavar="EMAIL", help="Invite this account, whose owner can accept or decline."),
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="EMAIL", help="Remove this organizer, or revoke their invitation.")
    ] = None,
) -> None:
    """List a challenge's organizers and open invitations, or change them.

    Organizers can see the hidden ground truth, so a team that has one as a member is not ranked.
    """
    with organizer_context(slug, changes=bool(add or invite or remove)) as context:
        from roadboard_server.challenges.organizers import organizers_of
        from roadboard_server.organizing import co_organizers
        from roadboard_server.organizing.organizer_invitations import invite_organizer, invited_addresses

        for email in add or ():
            co_organizers.add_organizer(context, email)
        for email in invite or ():
            invite_organizer(context, email)
        for email in remove or ():
            co_organizers.remove_organizer(context, email)
        rows = [[user.email] for user in organizers_of(context.session, context.challenge)]
        rows += [[email, "invited"] for email in invited_addresses(context)]
    print_rows(rows)


@app.command()
def accounts(
    slug: Slug,
    approve: Annotated[
        list[str] | None, Option(metavar="EMAIL", help="Admit this account to the challenge.")
    ] = None,
    reject: Annotated[
        list[str] | None, Option(metavar="EMAIL", help="Reject this account's request.")
    ] = None,
) -> None:
    """List the accounts that are waiting for admission to a challenge, or decide on them."""
    with organizer_context(slug) as context:
        from roadboard_server.organizing import accounts

        for emails, is_approved in ((approve, True), (reject, False)):
            for email in emails or ():
                accounts.decide_on_account(context, email, is_approved)
        print_rows([user.email] for user in accounts.waiting_accounts(context))


@app.command()
def registration_code(
    slug: Slug,
    revoke: Annotated[bool, Option("--revoke", help="Revoke the current code, and make no new one.")] = False,
) -> None:
    """Print a new registration code, which admits people to a challenge without approval.

    The code is for this challenge only, and the previous code stops working.
    """
    with organizer_context(slug) as context:
        from roadboard_server.organizing import accounts

        if revoke:
            accounts.revoke_registration_code(context)
        else:
            print(accounts.renew_registration_code(context))
