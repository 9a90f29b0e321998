# Generates demo data, trains on it, serves it, and watches the server: docker compose up
name: usher

x-usher: &usher
  image: ${USHER_IMAGE:-usher:local}
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["data:/var/lib/usher"]

services:
  generate:
    <<: *usher
    build: ../..
    command: [generate, --output=/var/lib/usher/demo, --force]

  # To train again: docker compose run --rm -e USHER_SEED=2 trainer
  trainer:
    <<: *usher
    depends_on:
      generate: {condition: service_completed_successfully}
    command: [train]
    environment:
      USHER_RATINGS: /var/lib/usher/demo/ratings.csv
      USHER_ITEMS: /var/lib/usher/demo/items.csv
      USHER_STORE: /var/lib/usher/store
      USHER_KEEP: 5
      USHER_FORMAT: table

  server:
    <<: *usher
    depends_on:
      generate: {condition: service_completed_successfully}
    command: [serve]
    environment:
      USHER_STORE: /var/lib/usher/store
      # For made-up users only. With real data, set USHER_TOKEN_FILE instead.
      USHER_ALLOW_ANONYMOUS: "true"
    volumes: ["data:/var/lib/usher:ro"]
    ports: ["127.0.0.1:8980:8980", "127.0.0.1:8981:8981"]
    restart: unless-stopped
    stop_grace_period: 15s

  prometheus:
    image: ${PROMETHEUS_IMAGE:-docker.io/prom/prometheus:v2.42.0}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/usher/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

volumes:
  data:
