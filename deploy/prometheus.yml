rule_files: [alerts.yml]
scrape_configs:
  - job_name: humanlike
    scrape_interval: 15s
    # From: humanlike key create prometheus --can read > key
    authorization: {credentials_file: key}
    static_configs: [{targets: ["127.0.0.1:8000"]}]
