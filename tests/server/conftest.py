import pytest

from tests.support.in_process import run_in_process


@pytest.fixture(scope="session")
def local_server(tmp_path_factory, import_root):
    with run_in_process(tmp_path_factory.mktemp("in-process") / "data", import_root=import_root) as server:
        yield server
