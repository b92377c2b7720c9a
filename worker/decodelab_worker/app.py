"""The Celery app. Its only task takes no arguments: it works until no chunk is left."""

import os
import socket
import warnings

from celery.exceptions import SecurityWarning
from celery.worker import state

from decodelab.warm_up import warm_up_in_background
from decodelab_server.config import Config
from decodelab_server.database import connect, sessions_of
from decodelab_server.logs import start_logging
from decodelab_server.queue.broker import DRAIN_TASK, celery_app
from decodelab_worker.worker import Worker


def start() -> None:
    config = Config()
    start_logging(config)
    warnings.simplefilter("ignore", SecurityWarning)  # about pickled messages as root, and ours are JSON
    worker = Worker(sessions_of(connect(config)), config)
    app = celery_app(config)

    @app.task(name=DRAIN_TASK)
    def drain() -> None:
        while state.should_stop is None and worker.work_on_next_chunk():
            pass

    # After an installation this compiles for a while. An import needs no kernel, and a job only some.
    warm_up_in_background()
    # The solo pool does not fork, so the kernels that are loaded serve the task, and one process is one core.
    options = ["--pool=solo", "--loglevel=WARNING", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--hostname={os.getpid()}@{socket.gethostname()}", *options])
