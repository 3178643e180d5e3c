# The four services and the cache on one machine, with the archive in a volume. See docs/operators/kubernetes.md.
name: skycaption

x-settings: &settings
  SKYCAPTION_LISTEN: 0.0.0.0:50051
  SKYCAPTION_TOKEN: ${SKYCAPTION_TOKEN:?put a long random token in deploy/.env}
  SKYCAPTION_REDIS_URL: redis://:${REDIS_PASSWORD:?put a long random password in deploy/.env}@redis:6379

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  image: skycaption:0.4.0
  pull_policy: never
  environment: *settings
  tmpfs: [/tmp]
  stop_grace_period: 30s

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      SKYCAPTION_HTTP: 0.0.0.0:8750
      SKYCAPTION_CAPTIONER: captioner:50051
      SKYCAPTION_ENCODER: encoder:50051
      SKYCAPTION_MATCHER: matcher:50051
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8750:8750"]
  captioner:
    <<: *service
    command: [serve, captioner]
  encoder:
    <<: *service
    command: [serve, encoder]
  matcher:
    <<: *service
    command: [serve, matcher]
    volumes: ["archive:/data"]
  redis:
    <<: *confined
    image: redis:8
    user: redis
    command: [redis-server, --port, "6379", --requirepass, "${REDIS_PASSWORD}", --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]

volumes:
  archive:
