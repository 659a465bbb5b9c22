# One machine, for trying Sentally out: docker compose -f deploy/compose.yaml up --build
# Only the server asks for a login, so every published port is on loopback.

x-sentally: &sentally
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: &settings
    SENTALLY_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.2.2
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  topics:
    <<: *sentally
    command: [topics, --create]
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *sentally
    deploy:
      replicas: 2
    depends_on:
      topics: {condition: service_completed_successfully}
    stop_grace_period: 40s
    restart: unless-stopped

  server: # the pages and the API. For its token: docker compose -f deploy/compose.yaml exec server cat tokens.toml
    <<: *sentally
    ports: ["127.0.0.1:8080:8000"]
    environment:
      <<: *settings
      SENTALLY_SERVE__HOST: 0.0.0.0
      SENTALLY_SERVE__PORT: 8000 # where the image's health check asks
      SENTALLY_SERVE__TOKENS_FILE: tokens.toml
    entrypoint:
      - sh
      - -ec
      - |
        umask 077
        test -s tokens.toml || python > tokens.toml -c '
        import secrets
        print("[admin]", "role = \"admin\"", f"token = \"{secrets.token_urlsafe()}\"", sep="\n")'
        exec sentally serve
    volumes: ["server:/var/lib/sentally"]
    depends_on:
      topics: {condition: service_completed_successfully}
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment: # anyone on this machine may look, and there is no administrator
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sentally.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/sentally.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/sentally.json:ro
    restart: unless-stopped

volumes:
  kafka:
  server:
  prometheus:
