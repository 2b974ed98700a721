# The settings come from a file named .env beside this one: see docs/howto/run-with-docker.md.
name: fcc-workers

x-settings: &settings
  FCC_DATABASE_URL: postgresql://fcc:${POSTGRES_PASSWORD:?choose one}@postgres:5432/fcc
  FCC_BROKER_URL: redis://:${REDIS_PASSWORD:?choose one}@redis:6379/0
  # Passed on only when they are set. The workers need FCC_ACS or FCC_ACS_FILE.
  FCC_ACS:
  FCC_ACS_URL:
  FCC_ACS_TOKEN:
  FCC_TICK_SECONDS:
  FCC_BATCH_SIZE:
  FCC_START_TIMEOUT_SECONDS:
  FCC_OVERRUN_GRACE_SECONDS:
  FCC_STOP_GRACE_SECONDS:
  FCC_COMMAND_LEASE_SECONDS:
  FCC_MAX_REJOINS:
  FCC_SPEED_TESTS_PER_TARGET:
  FCC_ACS_SESSIONS:
  FCC_PROXY_URL:
  FCC_ALERT_URL:
  FCC_NOTIFY_URLS:
  FCC_EVENTS_URL:
  FCC_EVENTS_TOKEN:
  FCC_ALERT_COVERAGE_PERCENT:
  FCC_RETENTION_DAYS:
  FCC_BACKUPS_KEPT:
  FCC_DATA_DIR: /home/fcc/data # a volume, and so on the database's disk, whose free space is watched
  # In .env these name paths of the host, which are mounted below.
  FCC_BACKUP_DIR: /home/fcc/backups
  FCC_ACS_FILE: ${FCC_ACS_FILE:+/etc/fcc/acs.toml}
  FCC_ROUTER_MODELS: ${FCC_ROUTER_MODELS:+/etc/fcc/router-models.toml}
  SSL_CERT_FILE: ${SSL_CERT_FILE:+/etc/fcc/ca.pem}

x-server: &server
  restart: unless-stopped
  logging:
    driver: local # rotates, unlike the default

x-app: &app
  <<: *server
  build: .
  init: true
  environment: *settings
  volumes:
    - data:/home/fcc/data
    - ${FCC_BACKUP_DIR:-backups}:/home/fcc/backups
    - {type: bind, source: "${FCC_ACS_FILE:-/dev/null}", target: /etc/fcc/acs.toml, read_only: true}
    - {type: bind, source: "${SSL_CERT_FILE:-/dev/null}", target: /etc/fcc/ca.pem, read_only: true}
    - {type: bind, source: "${FCC_ROUTER_MODELS:-/dev/null}", target: /etc/fcc/router-models.toml, read_only: true}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *app
  healthcheck:
    test: ["CMD-SHELL", "celery -A fcc_workers inspect ping --timeout 10 --destination celery@$$(hostname)"]
    interval: 60s
    timeout: 30s
    start_period: 30s

services:
  postgres:
    <<: *server
    image: postgres:18
    environment:
      POSTGRES_USER: fcc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    shm_size: 256mb
    stop_grace_period: 2m # for its last checkpoint; after Docker's 10 s it would be killed, and recover at the next start
    volumes:
      - postgres:/var/lib/postgresql
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket alone.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "fcc"]
      interval: 5s
      start_period: 60s

  redis:
    <<: *server
    image: redis:8
    command: ["redis-server", "--requirepass", "${REDIS_PASSWORD:?choose one}", "--appendonly", "yes", "--maxmemory-policy", "noeviction"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?choose one}
    volumes:
      - redis:/data
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *app
    command: fcc migrate
    restart: on-failure:5
    depends_on:
      postgres:
        condition: service_healthy

  beat:
    <<: *app
    command: celery -A fcc_workers beat -l INFO

  ticks:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.ticks -c 2

  acs:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.acs -c 2

  control:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.control -c 2

  # One at a time, so that the watchdog tick stays behind the reports sent before it.
  reports:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.reports -c 1

  probes:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.probes -c 2

  background:
    <<: *worker
    command: celery -A fcc_workers worker -l INFO -Q fcc.background -c 4

  flower:
    <<: *app
    command: celery -A fcc_workers flower
    environment:
      <<: *settings
      FCC_LISTEN: 0.0.0.0 # inside the container; the port is published on loopback
      FCC_FLOWER_PASSWORD: ${FCC_FLOWER_PASSWORD:?choose one}
    ports:
      - 127.0.0.1:${FCC_FLOWER_PORT:-5555}:5555
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 30s
      start_period: 30s

  serve:
    <<: *app
    command: fcc serve
    environment:
      <<: *settings
      FCC_LISTEN: 0.0.0.0
      FCC_API_TOKEN: ${FCC_API_TOKEN:?choose one}
      FCC_FLOWER_URL: ${FCC_FLOWER_URL:-http://127.0.0.1:${FCC_FLOWER_PORT:-5555}}
    # Not for Redis, so that a campaign can be stopped while that is down.
    depends_on:
      migrate:
        condition: service_completed_successfully
    ports:
      - 127.0.0.1:${FCC_HTTP_PORT:-8000}:8000
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s
      start_period: 30s

volumes:
  backups:
  data:
  postgres:
  redis:
