import pytest

from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, timezone="Asia/Shanghai")


@pytest.fixture
def read(bench, tmp_path):
    """Save text or bytes as a file, and read it. Gives the rows and the output."""

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        output = bench.run("read_table", {"path": name, **options})
        return bench.rows(output.table), output

    return read
