# For docker-compose.yml. Elsewhere, change the targets and the two paths.
global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [/etc/prometheus/alerts.yml]
scrape_configs:
  - job_name: kgacc
    authorization: {credentials_file: /etc/prometheus/token}
    static_configs: [{targets: ["serve:8080"]}]
  - job_name: kgacc-worker
    static_configs: [{targets: ["worker-1:8081", "worker-2:8081"]}]
