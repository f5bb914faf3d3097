# MySQL, Redis, and unstale with the policy in policy/shop.yaml. No port is published. In this folder:
#
#   docker compose up --build --wait
#   docker compose exec redis redis-cli SET product:42 old
#   docker compose exec mysql mysql shop -e 'UPDATE product SET price = 25 WHERE id = 42'
#   docker compose exec redis redis-cli GET product:42      # (nil)
#   docker compose exec unstale /unstale status --address 127.0.0.1:8080
#   docker compose down --volumes
name: unstale-shop

services:
  unstale:
    build: ../..
    command: [run, -f, /policy/shop.yaml, --state-file, /state/shop.state, --listen, ":8080"]
    environment:
      UNSTALE_SECRET_SHOP_MYSQL_USERNAME: unstale
      UNSTALE_SECRET_SHOP_MYSQL_PASSWORD_FILE: /run/secrets/mysql-password
    secrets: [mysql-password]
    volumes:
    # The folder, not the file: many editors replace a file, and a mounted file would keep the old content.
    - ./policy:/policy:ro
    - state:/state
    healthcheck:
      test: [CMD, /unstale, status, --address, "127.0.0.1:8080"]
      interval: 5s
      start_period: 2m
    depends_on:
      state-owner: {condition: service_completed_successfully}
      # unstale waits for both servers by itself.
      mysql: {condition: service_started}
      redis: {condition: service_started}
    restart: unless-stopped
    # On SIGTERM, unstale finishes the second deletes that are due within 10 s.
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # A new volume belongs to root, and unstale's image has neither root nor chown.
  state-owner:
    image: redis:8
    entrypoint: [chown, "65532:65532", /state]
    volumes: ["state:/state"]
    network_mode: none

  mysql:
    image: mysql:8.4
    command: [--gtid-mode=ON, --enforce-gtid-consistency=ON]
    environment:
      # MYSQL_DATABASE is left out, since the image would give this account every right on that database.
      MYSQL_USER: unstale
      MYSQL_PASSWORD_FILE: /run/secrets/mysql-password
      # Root has no password, and can log in only from inside the container.
      MYSQL_ALLOW_EMPTY_PASSWORD: "yes"
      MYSQL_ROOT_HOST: localhost
    secrets: [mysql-password]
    volumes:
    - ./shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    - mysql:/var/lib/mysql
    restart: unless-stopped

  redis:
    image: redis:8
    volumes: ["redis:/data"]
    restart: unless-stopped

secrets:
  # Compose keeps the file's owner and mode, and the containers' users must be able to read it.
  mysql-password: {file: ./example-password.txt}

volumes:
  mysql:
  redis:
  state:
