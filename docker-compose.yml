# docs/docker.md explains this file. The three secrets come from .env and have no default.
name: mr2ct

x-mr2ct: &mr2ct
  build:
    context: .
    dockerfile: docker/Dockerfile.cpu
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: site/settings.env
      required: false
  environment: &connections
    MR2CT_DATABASE_URL: postgresql://mr2ct@postgres/mr2ct
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    MR2CT_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0
  volumes:
    - data:/data
    - ./site:/site:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *mr2ct
  command: [worker]
  networks: [inside]
  stop_grace_period: 1m
  healthcheck:
    test: [CMD, mr2ct, worker, --check]
    interval: 30s
    timeout: 20s
    start_period: 2m

x-gpu-worker: &gpu-worker
  <<: *worker
  build:
    context: .
    dockerfile: docker/Dockerfile.cuda

services:
  gateway:
    <<: *mr2ct
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    environment:
      <<: *connections
      MR2CT_API_KEY: ${MR2CT_API_KEY:?set MR2CT_API_KEY in .env}
    networks: [inside, outside]
    ports:
      - ${BIND_ADDRESS:-127.0.0.1}:8000:8000
      - ${BIND_ADDRESS:-127.0.0.1}:11112:11112
      - ${BIND_ADDRESS:-127.0.0.1}:2762:2762

  worker:
    <<: *worker
    deploy:
      replicas: ${CPU_WORKERS:-1}

  # One worker for each GPU. For a third, copy the second and raise its device ID.
  worker-gpu0:
    <<: *gpu-worker
    profiles: [gpu, gpu2]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["0"], capabilities: [gpu] }]

  worker-gpu1:
    <<: *gpu-worker
    profiles: [gpu2]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, device_ids: ["1"], capabilities: [gpu] }]

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: mr2ct
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mr2ct]
      interval: 5s
      retries: 12

  # It only wakes workers, so it keeps nothing on disk.
  redis:
    image: redis:7.2-bookworm
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    networks: [inside]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

networks:
  inside: { internal: true }
  outside:

volumes:
  data:
  database:
