# The alerts that compare days. They are evaluated less often here, which keeps the test quick.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 30m

tests:
  - name: corrections pour in from the second day, and audit accuracy falls from 90% to 70% on the fourth
    interval: 30m
    input_series:
      - series: 'sentally_verdicts_total{job="sentally", source="audit", label="positive", predicted="positive"}'
        values: 0+5x144 723+3x48
      - series: 'sentally_verdicts_total{job="sentally", source="audit", label="negative", predicted="negative"}'
        values: 0+4x193
      - series: 'sentally_verdicts_total{job="sentally", source="audit", label="positive", predicted="negative"}'
        values: 0+1x144 147+3x48
      - series: 'sentally_verdicts_total{job="sentally", source="other", label="negative", predicted="positive"}'
        values: 0x48 100+100x144
    alert_rule_test:
      - {alertname: SentallyAuditAccuracyFell, eval_time: 3d}
      - alertname: SentallyAuditAccuracyFell
        eval_time: 4d
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: Accuracy on audit labels is over 5 points below that of the week before.}
    promql_expr_test:
      - expr: round(100 * job:sentally_audit_accuracy:ratio1d)
        eval_time: 3d
        exp_samples: [{labels: '{job="sentally"}', value: 90}]

  - name: too few audit labels say nothing
    interval: 30m
    input_series:
      - series: 'sentally_verdicts_total{job="sentally", source="audit", label="positive", predicted="positive"}'
        values: 0+1x96 96x48
      - series: 'sentally_verdicts_total{job="sentally", source="audit", label="positive", predicted="negative"}'
        values: 0x96 1+1x48
    alert_rule_test:
      - {alertname: SentallyAuditAccuracyFell, eval_time: 3d}

  - name: unknown words rise from 5% to 30%
    interval: 30m
    input_series:
      - {series: 'sentally_words_total{job="sentally"}', values: 0+10000x110}
      - {series: 'sentally_unknown_words_total{job="sentally"}', values: 0+500x96 51000+3000x13}
    alert_rule_test:
      - {alertname: SentallyUnknownWordsRose, eval_time: 2d}
      - alertname: SentallyUnknownWordsRose
        eval_time: 2d4h
        exp_alerts:
          - exp_labels: {job: sentally, severity: info}
            exp_annotations: {summary: The share of unknown words is over 10 points above that of the week before.}

  - name: complaints about the battery triple, while those about the price double with the traffic, and a rare one is chance
    interval: 30m
    input_series:
      - {series: 'sentally_reviews_total{job="sentally", outcome="scored"}', values: 0+1000x48 50000+2000x5}
      - {series: 'sentally_aspect_mentions_total{job="sentally", aspect="battery", label="negative"}', values: 0+10x48 540+60x5}
      - {series: 'sentally_aspect_mentions_total{job="sentally", aspect="price", label="negative"}', values: 0+50x48 2510+110x5}
      - {series: 'sentally_aspect_mentions_total{job="sentally", aspect="size", label="negative"}', values: 0x48 2+2x5}
    alert_rule_test:
      - {alertname: SentallyComplaintsJumped, eval_time: 1d}
      - alertname: SentallyComplaintsJumped
        eval_time: 1d2h
        exp_alerts:
          - exp_labels: {job: sentally, aspect: battery, severity: warning}
            exp_annotations: {summary: Complaints about battery have more than doubled in the last hour.}
