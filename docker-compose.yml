# Kafka, two workers, a demo feed, the pages, Prometheus and Grafana. See docs/reference/kafka.md.
name: kgacc

x-kgacc: &kgacc
  build: .
  init: true
  environment:
    KGACC_NAME: demo

x-worker: &worker
  <<: *kgacc
  command:
    [kgacc, worker, --broker, "kafka:19092", --dir, /data, --host, 0.0.0.0, --port, "8081", --stratify-by, source,
      --stratum-floor, "0.7", --window-days, "7"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: {condition: service_healthy}
  healthcheck: &healthcheck
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/healthz')"]
    interval: 5s
    timeout: 5s
    retries: 12
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 10s
      retries: 12
      start_period: 20s

  worker-1:
    <<: *worker
    volumes: ["worker-1:/data"]

  worker-2:
    <<: *worker
    volumes: ["worker-2:/data"]

  feed:
    <<: *kgacc
    # Slow enough that the bad batch stays for longer than Prometheus's scrape interval.
    command: [kgacc, demo, --broker, "kafka:19092", --seconds, "60"]
    depends_on:
      worker-1: {condition: service_healthy}
      worker-2: {condition: service_healthy}

  serve:
    <<: *kgacc
    command:
      [kgacc, serve, --broker, "kafka:19092", --host, 0.0.0.0, --port, "8080", --allow-host, serve, --token-file, /token]
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    configs: [{source: token, target: /token}]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    configs: [{source: token, target: /etc/prometheus/token}]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/kgacc.json
    configs:
      - {source: grafana-datasource, target: /etc/grafana/provisioning/datasources/kgacc.yml}
      - {source: grafana-provider, target: /etc/grafana/provisioning/dashboards/kgacc.yml}
    volumes: ["./monitoring/grafana-dashboard.json:/dashboards/kgacc.json:ro"]

configs:
  token:
    content: ${KGACC_TOKEN:-local-demo}
  grafana-datasource:
    content: |
      apiVersion: 1
      datasources:
        - {name: Prometheus, type: prometheus, uid: kgacc-prometheus, access: proxy, url: "http://prometheus:9090"}
  grafana-provider:
    content: |
      apiVersion: 1
      providers:
        - {name: kgacc, type: file, options: {path: /dashboards}}

volumes:
  prometheus:
  kafka:
  worker-1:
  worker-2:
