# A shared server. docs/guides/deploying.md says what goes in .env, and how to put TLS in front.
x-jurybox: &jurybox
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    database: {condition: service_healthy}
  volumes: ["models:/home/jurybox/.cache"]
  environment: &environment
    JURYBOX_DATABASE_URL: postgresql://jurybox@database/jurybox
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    JURYBOX_SECRET_KEY: ${JURYBOX_SECRET_KEY:?Set it in .env}
    JURYBOX_URL: ${JURYBOX_URL:-}
    JURYBOX_ALLOW_HOSTS: ${JURYBOX_ALLOW_HOSTS:-}
    # With no value here, each is passed on only if .env sets it.
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT:
    # The port is published on loopback only, so whatever reaches it is the proxy.
    FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16

services:
  web:
    <<: *jurybox
    environment:
      <<: *environment
      JURYBOX_SSO_ISSUER: ${JURYBOX_SSO_ISSUER:-}
      JURYBOX_SSO_CLIENT_ID: ${JURYBOX_SSO_CLIENT_ID:-}
      JURYBOX_SSO_CLIENT_SECRET: ${JURYBOX_SSO_CLIENT_SECRET:-}
      JURYBOX_SSO_DOMAINS: ${JURYBOX_SSO_DOMAINS:-}
      JURYBOX_SSO_STANDING: ${JURYBOX_SSO_STANDING:-}
      JURYBOX_SSO_NAME: ${JURYBOX_SSO_NAME:-}
    ports: ["127.0.0.1:8400:8400"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8400/ready')"]

  worker:
    <<: *jurybox
    command: [worker]
    stop_grace_period: 130s  # A call may take 120.

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: jurybox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, jurybox]
      interval: 5s

volumes:
  database:
  models:
