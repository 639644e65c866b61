# docs/hosting.md explains this file. It needs POSTGRES_PASSWORD and REDIS_PASSWORD in .env.
name: roadboard

x-roadboard: &roadboard
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ROADBOARD_DATABASE_URL: postgresql://roadboard@postgres:5432/roadboard
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a random one in .env}
    ROADBOARD_BROKER_URL: redis://:${REDIS_PASSWORD:?Put a random one, of letters and digits, in .env}@redis:6379/0
    ROADBOARD_LOG_FORMAT: json
  # Any further setting: mail, S3, limits.
  env_file: [docker-compose.env, {path: roadboard.env, required: false}]
  volumes:
    - blobs:/var/lib/roadboard/blobs
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *roadboard
  stop_grace_period: 30s
  cpu_shares: 256  # Pages come first. A worker's own low priority counts only within its container.
  healthcheck:
    test: [CMD-SHELL, 'find "$$ROADBOARD_DATA_DIR/worker.alive" -mmin -1 | grep -q .']
    interval: 20s
    start_period: 30s

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: roadboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a random one in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the image first runs a passing server that has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, roadboard]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command:
      [redis-server, --port, "6379", --dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction,
       --requirepass, "${REDIS_PASSWORD:?Put a random one, of letters and digits, in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Put a random one, of letters and digits, in .env}
    volumes:
      - queue:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      retries: 20

  migrate:
    <<: *roadboard
    command: [roadboard, admin, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  server:
    <<: *roadboard
    command: [roadboard, serve, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 20s
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:8000}:8000
    volumes:
      - blobs:/var/lib/roadboard/blobs
      - spool:/var/lib/roadboard/spool
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *worker
    command: [roadboard, worker]
    deploy:
      replicas: ${WORKERS:-2}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: ., args: {EXTRAS: "server,models"}}
    command: [roadboard, worker, --queue, gpu, --queue, scoring, --queue, pictures]
    volumes:
      - blobs:/var/lib/roadboard/blobs
      - hub:/var/lib/roadboard/hub
      - gpu-spool:/var/lib/roadboard/spool  # With S3, it holds the images and the unfinished runs.
      - ./weights:/var/lib/roadboard/weights:ro
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  blobs:
  database:
  gpu-spool:
  hub:
  queue:
  spool:
