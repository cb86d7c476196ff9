# A server for a team, with its workers: FROMNODE_TOKEN=... docker compose up --scale worker=4
x-fromnode: &fromnode
  build: .
  restart: unless-stopped
  depends_on: [redis]
  volumes: [data:/data]
  environment:
    FROMNODE_QUEUE: redis://redis:6379
    FROMNODE_STORE: /data
    FROMNODE_TOKEN: ${FROMNODE_TOKEN:?choose a long random token}
    FROMNODE_PUBLIC_URL: ${FROMNODE_PUBLIC_URL:-}

services:
  web:
    <<: *fromnode
    ports: ["8417:8417"]
  worker:
    <<: *fromnode
    command: [fromnode, worker]
    healthcheck:
      disable: true
  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  data:
