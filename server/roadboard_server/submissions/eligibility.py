"""What an entry needs besides valid predictions: a method name, and no stranger's account."""

from sqlalchemy.orm import Session

from roadboard.submission.info import SubmissionInfo
from roadboard.util.problems import printable
from roadboard_server.errors import Invalid
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.quota import charged_addresses
from roadboard_server.submissions.traces import was_charged
from roadboard_server.teams.queries import members_of
from roadboard_server.text import public_name


def account_problem(account: str, addresses: set[str]) -> str | None:
    if account and account.lower() not in addresses:
        return f'Its account_name, "{printable(account)}", is not the address of a member of your team.'
    return None


def method_name(given: str | None, in_file: str) -> str:
    if not given and not in_file:
        raise Invalid(
            "It has no method name. Set unique_method_name in the file, or give one with the upload."
        )
    return given or public_name(in_file, "file's method name")


def eligibility_problems(session: Session, submission: Submission, info: SubmissionInfo) -> list[str]:
    problems = []
    try:
        method_name(submission.method, info.method)
    except Invalid as refusal:
        problems.append(str(refusal))
    if submission.team_id is not None:
        members = {member.email for member in members_of(session, submission.team_id)}
        problem = account_problem(info.account, members | charged_addresses(session, submission))
        if problem and not was_charged(session, submission, info.account):
            problems.append(problem)
    return problems
