"""A database that a test sets up and looks into, beside the tool under test."""

from sqlalchemy import NullPool, create_engine


class Database:
    def __init__(self, url):
        self.url = url
        self.engine = create_engine(url, poolclass=NullPool)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.serial = "integer primary key" if self.is_sqlite else "serial primary key"

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def rows(self, table, columns="*"):
        with self.engine.connect() as connection:
            found = connection.exec_driver_sql(f"select {columns} from {table}")
            return sorted(map(tuple, found), key=repr)
