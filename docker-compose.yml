# A lab server. docs/deployment.md says what goes into .env, and what to run first.

x-decodelab: &decodelab
  build: .
  image: decodelab
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local
  volumes:
    - data:/data
  environment:
    DECODELAB_DATA_DIR: /data
    DECODELAB_DATABASE_URL: postgresql+psycopg://decodelab:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/decodelab
    DECODELAB_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379
    DECODELAB_PUBLIC_URL: ${DECODELAB_PUBLIC_URL:?Set it in .env}
    # A proxy on the host arrives from Docker's own network.
    DECODELAB_TRUSTED_PROXIES: 172.16.0.0/12,192.168.0.0/16,127.0.0.1
    DECODELAB_PROJECT_QUOTA_GB: ${DECODELAB_PROJECT_QUOTA_GB:-}

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: decodelab
      POSTGRES_DB: decodelab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, decodelab]
      interval: 5s
      retries: 12

  # It only wakes workers, so it keeps nothing.
  redis:
    image: redis:7.2
    restart: unless-stopped
    logging: *logging
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      retries: 12

  migrate:
    <<: *decodelab
    command: [decodelab, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *decodelab
    command: [decodelab, serve, --host, 0.0.0.0, --port, "8765", --workers, "0", --no-browser]
    restart: unless-stopped
    depends_on: *after-migration
    # For the proxy alone, which adds TLS.
    ports:
      - 127.0.0.1:8765:8765
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/api/health')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *decodelab
    command: [decodelab, worker, --workers, "${WORKERS:-2}"]
    restart: unless-stopped
    depends_on: *after-migration
    healthcheck:
      test: [CMD, decodelab, worker-health]
      interval: 60s
      start_period: 60s

volumes:
  data:
  database:
