"""Looks for text in a whole database, with nothing of the site's own code."""

from pathlib import Path

import sqlalchemy as sa


def places_of(world, text):
    """The columns that hold it and, on SQLite, the files."""
    engine, text, places = world.site.db.engine, text.lower(), set()
    with engine.connect() as connection:
        for table in sa.inspect(connection).get_table_names():
            for row in connection.exec_driver_sql(f'SELECT * FROM "{table}"').mappings():
                places |= {f"{table}.{name}" for name, value in row.items() if text in str(value).lower()}
    if world.site.db.is_sqlite:
        files = Path(engine.url.database).parent.glob("roadboard.sqlite3*")
        places |= {file.name for file in files if text.encode() in file.read_bytes().lower()}
    return places
