"""`python -m decodelab_server.openapi` prints the API's description, from which the page's types are generated."""

import json

from decodelab_server.app import create_api

if __name__ == "__main__":
    print(json.dumps(create_api().openapi()))
