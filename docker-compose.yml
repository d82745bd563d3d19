# NEO4J_PASSWORD=… docker compose up, or with --profile gpu. See docs/worker.md.
name: firmgraph

x-firmgraph: &firmgraph
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    neo4j:
      condition: service_healthy
  environment: &environment
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_PASSWORD: &password ${NEO4J_PASSWORD:?choose a password of at least eight characters}
    FIRMGRAPH_DEVICE:
    FIRMGRAPH_ENCODER:
    FIRMGRAPH_LLM:
    FIRMGRAPH_LLM_URL:
    FIRMGRAPH_LLM_KEY:
    FIRMGRAPH_LLM_REQUESTS:
    HF_TOKEN:
  volumes:
    - models:/data
    - downloads:/cache

x-worker: &worker
  <<: *firmgraph
  command: [worker]
  healthcheck:
    test: [CMD, firmgraph, db, status]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  # The image's own NEO4J_AUTH takes no password with a slash, and a bad one would restart forever.
  set-password:
    image: &neo4j-image neo4j:5.26-community
    environment:
      # The image would take a name that starts with NEO4J_ for a setting.
      PASSWORD: *password
    command:
      - bash
      - -c
      - |
        if (( $${#PASSWORD} < 8 )); then
          echo "NEO4J_PASSWORD needs at least eight characters." >&2
          exit 1
        fi
        # neo4j-admin reads a leading @ as a file of arguments, unless it is doubled.
        exec neo4j-admin dbms set-initial-password -- "$${PASSWORD/#@/@@}"
    volumes:
      - graph:/data

  neo4j:
    image: *neo4j-image
    restart: unless-stopped
    depends_on:
      set-password:
        condition: service_completed_successfully
    environment:
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_db_memory_transaction_max: 1g
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 5s
      retries: 60

  ui:
    <<: *firmgraph
    command: [ui, --no-browser, --no-worker, --port, "8501"]
    environment:
      <<: *environment
      FIRMGRAPH_IN_CONTAINER: "1"
      # Left unset, it is new at each start: `docker compose logs ui` shows the address with it.
      FIRMGRAPH_TOKEN:
      # It has no GPU, and leaves a local model's second opinions to the worker.
      FIRMGRAPH_DEVICE: cpu
    ports:
      - 127.0.0.1:8501:8501
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8501/_stcore/health")
      interval: 15s
      start_period: 60s

  worker: *worker

  # Start it with --scale worker=0, or the CPU worker takes some of the jobs.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  graph:
  models:
  downloads:
