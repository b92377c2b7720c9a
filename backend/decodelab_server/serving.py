"""`decodelab serve` and `decodelab worker`."""

import logging
import signal
import socket
import webbrowser
from contextlib import suppress
from threading import Event, Thread

import uvicorn
from filelock import FileLock, Timeout

from decodelab.findings import make_input_error
from decodelab_server.accounts.token import read_token, write_private
from decodelab_server.app import create_app
from decodelab_server.config import Config
from decodelab_server.installation import open_engine, open_installation, prepare
from decodelab_server.logs import start_logging
from decodelab_server.queue import leases
from decodelab_server.queue.supervisor import supervised_workers
from decodelab_server.queue.waker import Waker

DEFAULT_PORT = 8765

log = logging.getLogger(__name__)


def serve(config: Config, open_browser: bool) -> None:
    start_logging(config)
    open_engine(config, may_be_new=True).dispose()
    try:
        lock = FileLock(config.data_dir / "lock").acquire(blocking=False)
    except Timeout:
        raise make_input_error(
            "already_running",
            f"DecodeLab is already running on {config.data_dir}.",
            f"Open {config.data_dir / 'open.html'} in a browser, or stop the other one first.",
        ) from None

    with lock:
        sessions = prepare(config)
        with sessions() as session:
            token = read_token(session, config.data_dir)
        _require_safe_address(config, has_accounts=token is None)
        waker = Waker(config, sessions)
        if not config.broker_url:
            # Only our own workers can reach this broker, and none of them is running yet.
            config.broker_file.unlink(missing_ok=True)
            waker.waiting_messages()
            with sessions.begin() as session:
                leases.release(session)

        with _listen(config) as listener:
            origin = config.public_origin or f"http://127.0.0.1:{listener.getsockname()[1]}"
            _announce(config, f"{origin}/" + (f"?token={token}" if token else ""), open_browser)
            settings = uvicorn.Config(
                create_app(config, sessions, waker, token),
                log_config=None,
                access_log=False,
                forwarded_allow_ips=config.trusted_proxies,
                timeout_graceful_shutdown=1,  # an open event stream would hold it up for ever
            )
            with suppress(KeyboardInterrupt):
                uvicorn.Server(settings).run([listener])


def work(config: Config) -> None:
    start_logging(config)
    if not (config.database_url and config.broker_url):
        message = "Workers apart from the server need PostgreSQL and Redis."
        raise make_input_error(
            "no_broker", message, "Set DECODELAB_DATABASE_URL and DECODELAB_BROKER_URL as for the server."
        )
    stopped = Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stopped.set())
    with supervised_workers(config, open_installation(config)):
        stopped.wait()


def _require_safe_address(config: Config, *, has_accounts: bool) -> None:
    if (config.public_url or not config.host.is_loopback) and not has_accounts:
        message = "Without accounts, the server serves only this computer."
        raise make_input_error("no_accounts", message, "Run “decodelab add-admin USERNAME” first.")
    if not config.host.is_loopback and not config.public_url:
        message = "The server must know the address at which people reach it."
        raise make_input_error(
            "no_public_url", message, "Set DECODELAB_PUBLIC_URL, such as https://decodelab.example.org."
        )
    if config.public_url and config.public_url.scheme != "https":
        log.warning("Without TLS, passwords and participants' data cross the network in the clear.")


def _listen(config: Config) -> socket.socket:
    port = DEFAULT_PORT if config.port is None else config.port
    try:
        listener = socket.create_server((str(config.host), port))
        # asyncio does this only for sockets that it has made. Without it, each answer takes 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        if config.port is None and not config.public_url:  # a colleague's DecodeLab may have the usual port
            return _listen(config.model_copy(update={"port": 0}))
        raise make_input_error(
            "port_in_use", f"Port {port} cannot be used: {error.strerror}.", "Choose another."
        ) from error


def _announce(config: Config, address: str, open_browser: bool) -> None:
    # Other users can read a browser's command line, so it is given a private file that leads on to the address.
    page = config.data_dir / "open.html"
    write_private(page, f'<meta http-equiv="refresh" content="0; url={address}"><a href="{address}">DecodeLab</a>')
    print(f"DecodeLab is running at {address}\nIts data are in {config.data_dir}. Stop it with Ctrl+C.", flush=True)
    if open_browser:
        Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
