# Fill in .env, add POSTGRES_PASSWORD to it, and run: docker compose up --build --detach
services:
  sayso:
    build: .
    env_file: .env
    environment:
      DATABASE_URL: postgresql://sayso@db/sayso
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    depends_on:
      db:
        condition: service_healthy
    init: true
    restart: unless-stopped
    # Longer than SAYSO_GRACE. Docker's own ten seconds would cut a running change short.
    stop_grace_period: 35s
    # For HTTP instead of Socket Mode, behind your own TLS proxy:
    # ports: ["127.0.0.1:3000:3000"]
    # Your policy file, and your tools with SAYSO_TOOLS=./my_tools:
    # volumes: ["./sayso.toml:/data/sayso.toml:ro", "./my_tools:/data/my_tools:ro"]

  db:
    image: postgres:15
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=sayso"]
      interval: 2s
      retries: 30
    restart: unless-stopped
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  database:
