import pytest

from tests.support.databases import Database
from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def postgresql(postgres_engine):
    database = Database(postgres_engine.url.render_as_string())
    yield database
    database.run("drop schema public cascade", "drop schema if exists crm cascade", "create schema public")


@pytest.fixture
def sqlite(tmp_path):
    (tmp_path / "shop.db").touch()
    return Database(f"sqlite:///{tmp_path}/shop.db")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Each kind, with Ann and Bo in `users`."""
    database = request.getfixturevalue(request.param)
    database.run(
        "create table users (id integer primary key, name text not null, email text unique, note text)",
        "insert into users values (1, 'Ann', 'ann@example.org', null), (2, 'Bo', 'bo@example.org', 'vip')",
    )
    return database
