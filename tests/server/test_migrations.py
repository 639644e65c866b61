import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from roadboard import RoadboardError
from roadboard_server.tables import metadata


def test_the_migrations_make_the_models_schema(world):
    with world.site.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_migration_can_alter_a_table_that_others_point_at(world):
    team = world.team("a")
    team.submit()
    with world.site.db.change_schema() as session:
        operations = Operations(MigrationContext.configure(session.connection()))
        with operations.batch_alter_table("users") as users:
            users.alter_column("wants_mail", nullable=True)
    assert team.slots() == 2
    with pytest.raises(sa.exc.IntegrityError), world.site.db.write() as session:
        session.execute(sa.text("DELETE FROM users"))


def test_a_database_from_a_newer_release_is_refused(world, make_world):
    with world.site.db.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(RoadboardError, match="newer Roadboard"):
        make_world()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_sqlite_reuses_the_ids_of_no_table(world):
    with world.site.db.read() as session:
        definitions = dict(session.execute(sa.text("SELECT name, sql FROM sqlite_master")).all())
    numbered = [table.name for table in metadata.sorted_tables if table.autoincrement_column is not None]
    assert "tokens" in numbered
    assert [name for name in numbered if "AUTOINCREMENT" not in definitions[name]] == []


def test_revoking_in_an_old_tab_leaves_a_newer_token_alone(world):
    person, tokens = world.person("a"), "/api/v1/account/tokens"
    person.do("POST", tokens, name="old")
    old = f"{tokens}/{person.do('GET', tokens)['tokens'][-1]['id']}"
    person.do("DELETE", old)
    person.do("POST", tokens, name="new")
    assert person.request("DELETE", old).status_code == 404
    assert person.do("GET", tokens)["tokens"][-1]["name"] == "new"
