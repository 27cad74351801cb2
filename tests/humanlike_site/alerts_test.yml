rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'humanlike_chunk_lateness_seconds_bucket{le="0.25"}', values: "0+100x10 1000+90x30"}
      - {series: 'humanlike_chunk_lateness_seconds_bucket{le="1.0"}', values: "0+100x41"}
      - {series: 'humanlike_chunk_lateness_seconds_bucket{le="+Inf"}', values: "0+100x41"}
    alert_rule_test:
      - {eval_time: 10m, alertname: HumanlikeChunksLate, exp_alerts: []}
      - eval_time: 30m
        alertname: HumanlikeChunksLate
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One chunk in a hundred is over 250 ms late. Add workers or cores.}
