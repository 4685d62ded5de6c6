# The endpoint on http://localhost:8000, in front of an Oxigraph server.
# On its first start the store loads the Turtle files of the folder $DATA, by default the example.

services:
  proxy:
    build: { context: ., target: proxy }
    command: [serve, "http://store:7878/query", --update-url, "http://store:7878/update"]
    environment:
      WITHPROB_ALLOW_HOST: localhost,proxy
      WITHPROB_TOKEN: ${WITHPROB_TOKEN:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/models"]
    depends_on:
      store: { condition: service_healthy }
    healthcheck: { interval: 5s } # the test is the image's
    init: true
    restart: unless-stopped

  store:
    build: { context: ., target: store }
    command:
      - sh
      - -ec
      - |
        if [ ! -d /data/store ]; then
          rm -rf /data/loading
          oxigraph load --location /data/loading --file /import/*.ttl
          mv /data/loading /data/store
        fi
        exec oxigraph serve --location /data/store --bind 0.0.0.0:7878
    volumes: ["store:/data", "${DATA:-./examples}:/import:ro"]
    healthcheck: { interval: 5s }
    init: true
    restart: unless-stopped

volumes:
  models:
  store:
