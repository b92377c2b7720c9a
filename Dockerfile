FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/decodelab uv sync --locked --no-dev --no-editable --no-cache

FROM python:3.14-slim
# A new volume takes its owner from the folder on which it is mounted.
RUN useradd --uid 1000 --create-home decodelab && install -d -o decodelab -m 700 /data /backups
COPY --from=build /opt/decodelab /opt/decodelab
ENV PATH=/opt/decodelab/bin:$PATH
USER decodelab
CMD ["decodelab", "serve", "--no-browser"]
