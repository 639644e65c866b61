"""Run by Alembic, on the connection that `upgrade.alembic_config` hands over."""

from typing import Literal

from alembic import context

from roadboard_server.database import ModelJson, PlainText, UtcDateTime
from roadboard_server.tables import metadata

_PLAIN_TYPES: dict[type, str] = {
    PlainText: "sa.Text()",
    UtcDateTime: "sa.DateTime(timezone=True)",
    ModelJson: "sa.JSON()",
}


def _render(kind: str, item: object, autogen_context: object) -> str | Literal[False]:
    """A migration names plain SQL types, so that it outlives changes to ours."""
    return _PLAIN_TYPES.get(type(item), False)


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    render_item=_render,
)
with context.begin_transaction():
    context.run_migrations()
