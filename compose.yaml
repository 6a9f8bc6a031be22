# Put ADMIN_TOKEN and POSTGRES_PASSWORD (letters and digits) in .env, with any other settings.
# For a model, add ANTHROPIC_API_KEY, or MODEL_PROVIDER=bedrock or vertex with that cloud's
# variables: see docs/try-it.md.
x-harnessmith: &harnessmith
  build: .
  init: true
  restart: unless-stopped
  # A job that is waiting for the model can take five minutes to get its answer.
  stop_grace_period: 6m
  env_file:
    - path: .env
      required: false
  environment:
    ADMIN_TOKEN: ${ADMIN_TOKEN:?Set ADMIN_TOKEN in .env}
    DATABASE_URL: postgres://harnessmith:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/harnessmith
    REDIS_URL: redis://redis
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *harnessmith
    command: [serve, --role, web]
    ports: ['127.0.0.1:3000:3000']

  worker:
    <<: *harnessmith
    command: [serve, --role, worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: harnessmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, harnessmith]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, 'yes', --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
  redis:
