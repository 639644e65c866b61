"""The site's own random key. It is kept in the database, so that all machines share it with no setting."""

import secrets

from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.database import Base, Database, advisory_lock


class SecretKey(Base):
    __tablename__ = "secret_keys"

    id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[bytes]


def secret_key(db: Database) -> bytes:
    with db.write() as session:
        advisory_lock(session, "secret key")
        key = session.get(SecretKey, 1) or SecretKey(id=1, value=secrets.token_bytes(32))
        session.add(key)
        return key.value
