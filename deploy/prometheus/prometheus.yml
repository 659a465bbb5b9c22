global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: sentally
    dns_sd_configs: # Compose answers with the address of every replica
      - names: [worker]
        type: A
        port: 8000
