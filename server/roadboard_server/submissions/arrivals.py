"""The order in which files arrive."""

from sqlalchemy.orm import Session

from roadboard_server.submissions.models import Arrival


def next_arrival(session: Session) -> int:
    """A number above all earlier ones. It takes no lock."""
    arrival = Arrival()
    session.add(arrival)
    session.flush()
    return arrival.id
