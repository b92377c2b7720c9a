from contextlib import contextmanager
from uuid import uuid4

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from decodelab.warm_up import warm_up
from tests.support import services
from tests.support.data import run, write_study
from tests.support.server import DROWSY, SLOW, Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server, or a module's fixtures, go to the same process."""
    for item in items:
        backing = item.callspec.params.get("backing") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(backing or item.path.stem))
    # The short tests come last, so that no process ends long after the others.
    items.sort(key=lambda item: (item.path.stem != "test_packaging", item.path.parent.name in ("core", "io")))


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """While tests run side by side, the threads of BLAS only spin and wait for each other."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Once, and not in every process that the tests start."""
    warm_up()


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A, B and C in six runs. Not to be changed."""
    return write_study(tmp_path_factory.mktemp("shared") / "study", "ABC")


@pytest.fixture(scope="session")
def postgresql():
    with services.PostgreSQL() as database:
        yield database


@pytest.fixture(scope="session")
def import_root(tmp_path_factory):
    return tmp_path_factory.mktemp("import-root")


@pytest.fixture(scope="session", params=["sqlite", "postgresql+redis"])
def backing(request, postgresql):
    """Each use gives the settings of a new database and broker."""

    @contextmanager
    def settings():
        if request.param == "sqlite":
            yield {}, None
        else:
            with services.Redis() as redis:
                yield {"database_url": postgresql.new_database(), "broker_url": redis.url}, redis

    return settings


@pytest.fixture(scope="session")
def server(backing, tmp_path_factory, import_root):
    """With accounts."""
    folder = tmp_path_factory.mktemp("server")
    with (
        backing() as (settings, redis),
        Server(folder, accounts=True, extension=DROWSY, lease_seconds=2, import_root=import_root, **settings) as server,
    ):
        server.redis = redis
        yield server


@pytest.fixture(scope="session")
def dataset(server, study):
    return server.upload(study)


@pytest.fixture
def colleague(server):
    """Makes a person with a project of their own."""
    return lambda: server.invite(f"person-{uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def slow_job(study, tmp_path_factory):
    """Submits a job of some seconds. It comes with a check that it ends with the map of an undisturbed run."""
    settings = {"classes": ["A", "B", "C"], "measures": ["auc_pooled"]}
    out = tmp_path_factory.mktemp("undisturbed")
    run(study, out, model={"kind": "naive_bayes"}, **settings)

    def submit(server, dataset):
        job = server.submit(dataset, **settings, **SLOW)

        def ends_undisturbed(client=server):
            assert client.until_ended(job)["state"] == "done"
            ours = client.http.get(f"/jobs/{job['id']}/files/auc_pooled.nii.gz").content
            return ours == (out / "auc_pooled.nii.gz").read_bytes()

        return job, ends_undisturbed

    return submit
