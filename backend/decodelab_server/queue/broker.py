"""The Celery app, as the server and the workers both configure it."""

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from decodelab_server.config import Config

DRAIN_TASK = "decodelab.drain"
QUEUE = "decodelab"


def celery_app(config: Config) -> Celery:
    app = Celery("decodelab", set_as_current=False)
    app.conf.update(
        broker_url=config.broker_url or f"sqla+sqlite:///{config.broker_file}",
        broker_connection_max_retries=None,
        worker_hijack_root_logger=False,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
    )
    if not config.broker_url:
        app.conf.broker_transport_options = {"connect_args": {"timeout": 30}}
        Transport.polling_interval = 0.1  # as a transport option, it would be passed on to create_engine()
    return app
