# The shared set-up of docs/deploying.md, with two workers. Put DATABASE_PASSWORD, LOGIN_PASSWORD (letters and
# digits) and your jobs' secrets in .env, then: docker compose up --build --detach
# The UI is at http://127.0.0.1:4200, and the login is admin:LOGIN_PASSWORD.
name: prefect-digest

x-client: &client
  build: .
  init: true
  env_file: [{path: .env, required: false}]
  environment:
    PREFECT_API_URL: http://server:4200/api
    PREFECT_API_AUTH_STRING: admin:${LOGIN_PASSWORD:?put it in .env}
    PREFECT_UI_URL: http://127.0.0.1:4200
    PREFECT_WORKER_QUERY_SECONDS: "2"
    PREFECT_DIGEST_LEDGER: postgresql://digest:${DATABASE_PASSWORD:?put it in .env}@database/ledger
    PREFECT_DIGEST_CHROMA_URL: http://chroma:8000
    # A volume serves the containers of one host. For several hosts, name a bucket's block here instead.
    PREFECT_DIGEST_STORAGE: local-file-system/digest
  volumes:
    - storage:/storage
    # Any worker may go on with a run, so the files that a job reads or writes must be on a volume too.
    - sample-data:/home/digest/flows/sample-data

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: digest
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?put it in .env}
      POSTGRES_DB: prefect
    configs: [{source: ledger, target: /docker-entrypoint-initdb.d/ledger.sql}]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, digest]
      interval: 5s
      start_period: 60s

  # It has no volume: the index is built again from the ledger.
  chroma:
    image: chromadb/chroma:1.5.9
    restart: unless-stopped

  server:
    build: .
    init: true
    restart: unless-stopped
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://digest:${DATABASE_PASSWORD:?put it in .env}@database/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${LOGIN_PASSWORD:?put it in .env}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/digest/ui
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {database: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      start_period: 180s

  deploy:
    <<: *client
    command:
      - sh
      - -ec
      - |
        python -c "from prefect.filesystems import LocalFileSystem as F; F(basepath='/storage').save('digest', overwrite=True)"
        prefect-digest deploy flows --python python
    depends_on: {server: {condition: service_healthy}}

  worker:
    <<: *client
    restart: unless-stopped
    deploy: {replicas: 2}
    depends_on:
      deploy: {condition: service_completed_successfully}
      chroma: {condition: service_started}

configs:
  ledger:
    content: create database ledger;

volumes:
  database:
  sample-data:
  storage:
