# Put POSTGRES_PASSWORD (letters and digits) and your INKADER_ settings in deploy/.env.
name: inkader

services:
  inkader:
    build: { context: .., dockerfile: deploy/Dockerfile }
    init: true
    restart: unless-stopped
    # Longer than the longest model timeout. The supervisor itself kills a part that overstays.
    stop_grace_period: 32m
    env_file: .env
    environment:
      INKADER_DATABASE_URL: postgresql://inkader:${POSTGRES_PASSWORD:?}@postgres/inkader
      INKADER_REDIS_URL: redis://valkey/0
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["inkader:/var/lib/inkader"]
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_healthy }

  postgres:
    image: postgres:18
    restart: unless-stopped
    # Failed statements and their errors quote customers' data, so they stay out of the log.
    command: postgres -c max_connections=200 -c log_min_messages=log -c log_min_error_statement=panic
    environment:
      POSTGRES_USER: inkader
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username inkader
      interval: 5s

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: valkey-server --appendonly yes
    volumes: ["valkey:/data"]
    healthcheck:
      test: valkey-cli ping
      interval: 5s

volumes:
  inkader:
  postgres:
  valkey:
