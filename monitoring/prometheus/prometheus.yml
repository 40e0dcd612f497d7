global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Compose gives a service's name one address for each of its replicas.
  - job_name: memstream
    dns_sd_configs:
      - {names: [salience, episodes, consolidation, master, assistant, assistant-gpu], type: A, port: 9420}
      - {names: [api], type: A, port: 8420}
