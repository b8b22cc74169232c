# Two replicas behind HAProxy, with PostgreSQL and Prometheus: see docs/deploy.md.
name: logitserve

x-replica: &replica
  build: ..
  restart: unless-stopped
  environment:
    LOGITSERVE_API_KEY: ${LOGITSERVE_API_KEY:?set it in deploy/.env}
    LOGITSERVE_DATABASE_URL: postgresql://logitserve:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/logitserve
    LOGITSERVE_MODELS: /models
    # Long enough for two of the proxy's checks to fail.
    LOGITSERVE_DRAIN_SECONDS: "5"
  # Longer than the drain, plus the 30 s that requests in flight get.
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes:
    - ../models:/models:ro
    # The local copy of the versions, with which a replica starts while the database is down.
    - state:/state
  depends_on:
    postgres: {condition: service_healthy}

services:
  replica-1: *replica
  replica-2: *replica

  proxy:
    image: haproxy:3.2
    restart: unless-stopped
    environment:
      LISTEN: ":8000"
      REPLICA_1: replica-1:8000
      REPLICA_2: replica-2:8000
    # Loopback, because keys travel in the clear until something in front adds HTTPS.
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [replica-1, replica-2]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: logitserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - cases:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image sets up a new database, it answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=logitserve]
      interval: 5s
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus

volumes:
  cases:
  metrics:
  state:
