"""Rolling limits on actions that cost no quota slot."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from roadboard_server.database import Base, advisory_lock
from roadboard_server.errors import RateLimited
from roadboard_server.times import next_whole_second, readable_time, utc_now


class RateEvent(Base):
    __tablename__ = "rate_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    expires_at: Mapped[datetime]


@dataclass(frozen=True)
class RateLimit:
    what: str
    count: int
    window: timedelta
    advice: str = ""

    def spend(self, session: Session, who: str) -> int:
        """Records one action and returns its id, or raises TooSoon."""
        if refusal := self.refusal(session, who):
            raise refusal
        return self.record(session, who)

    def refusal(self, session: Session, who: str) -> RateLimited | None:
        """What one more action would meet. That holds until the transaction ends."""
        advisory_lock(session, self._key(who))
        now = utc_now()
        if free_at := session.scalar(self._expiries(who, now).offset(self.count - 1).limit(1)):
            shown = readable_time(next_whole_second(free_at))
            return RateLimited(
                f"Too many {self.what}. Try again at {shown}. {self.advice}".strip(), free_at - now
            )
        return None

    def record(self, session: Session, who: str) -> int:
        event = RateEvent(key=self._key(who), expires_at=utc_now() + self.window)
        session.add(event)
        session.flush()
        return event.id

    def has_any(self, session: Session, who: str) -> bool:
        return session.scalar(self._expiries(who, utc_now()).limit(1)) is not None

    def clear(self, session: Session, who: str) -> None:
        session.execute(sa.delete(RateEvent).where(RateEvent.key == self._key(who)))

    def _key(self, who: str) -> str:
        return f"{self.what}: {who}"

    def _expiries(self, who: str, now: datetime) -> sa.Select[datetime]:
        is_live = (RateEvent.key == self._key(who), RateEvent.expires_at > now)
        return sa.select(RateEvent.expires_at).where(*is_live).order_by(RateEvent.expires_at.desc())


def forgive(session: Session, event_ids: list[int]) -> None:
    session.execute(sa.delete(RateEvent).where(RateEvent.id.in_(event_ids)))


def prune_rate_events(session: Session) -> None:
    session.execute(sa.delete(RateEvent).where(RateEvent.expires_at <= utc_now()))


def forget(session: Session, who: str) -> None:
    """In every limit."""
    session.execute(sa.delete(RateEvent).where(RateEvent.key.endswith(f": {who}", autoescape=True)))
