"""The whole database. A table is known only once its module has been imported."""

from decodelab_server import installation
from decodelab_server.accounts import tables as accounts
from decodelab_server.database import Base
from decodelab_server.datasets import tables as datasets
from decodelab_server.jobs import tables as jobs
from decodelab_server.projects import tables as projects
from decodelab_server.queue import tables as queue
from decodelab_server.uploads import tables as uploads

MODULES = (accounts, datasets, installation, jobs, projects, queue, uploads)
METADATA = Base.metadata
