import pytest
from playwright.sync_api import expect

from tests.support.chromium import chromium
from tests.support.client import PATIENCE_SECONDS
from tests.support.server import Server

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def shared_app(tmp_path_factory, import_root):
    with Server(tmp_path_factory.mktemp("app"), import_root=import_root) as server:
        yield server


@pytest.fixture
def app(shared_app):
    """A server in the default mode, with a project that has nothing in it."""
    shared_app.project = f"/projects/{shared_app.post('/projects', {'name': 'My project'})['id']}"
    return shared_app


@pytest.fixture
def refusals():
    """Requests that failed, which the browser notes in its console by itself."""
    return []


@pytest.fixture
def new_page(browser, app, refusals):
    """Each is another person's browser. Fails the test if a page throws, logs anything, or loads from elsewhere."""
    contexts, faults, own = [], [], (app.origin, "data:", "blob:")

    def note(line):
        if line.text.startswith("Failed to load resource"):
            refusals.append(f"{line.text}: {line.location['url']}")
        elif "GL Driver Message" not in line.text:  # of WebGL in software
            faults.append(line.text)

    def new_page():
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce"))
        context = contexts[-1]
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("console", note)
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        return context.new_page()

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page, app):
    """At the address that the server printed, in the app's project."""
    page = new_page()
    page.add_init_script(f"if (location.host) localStorage.project ??= '{app.project.rpartition('/')[2]}'")
    page.goto(app.address)
    # Leaving earlier would cut the login by token short.
    page.get_by_test_id("drop-zone").or_(page.get_by_label("Username")).wait_for()
    return page
