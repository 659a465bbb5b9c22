# docs/alerts.md says what to do about each. One job is one deployment, and its name begins with "sentally".
groups:
  - name: sentally-flow
    rules:
      - alert: SentallyDown
        expr: max by (job) (up{job=~"sentally.*"}) == 0 or absent(up{job=~"sentally.*"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No replica answers.}

      - alert: SentallyReplicaNotReady
        expr: max by (job, instance) (sentally_ready or up{job=~"sentally.*"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is down or not ready."}

      - alert: SentallyNoProgress # the cause may change while the trouble lasts, so it is not among the labels
        expr: max by (job, instance) (sentally_not_ready{cause!~"starting|stopping|stale_model"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} gets no work done:
            {{ range printf "sentally_not_ready{job=%q, instance=%q} == 1" $labels.job $labels.instance | query }}{{ .Labels.cause }}{{ end }}.

      - alert: SentallyUnownedPartitions
        expr: |
          max by (job, topic) (sentally_topic_partitions)
          - (
            count by (job, topic) (group by (job, topic, partition) (sentally_lag_records))
            or 0 * max by (job, topic) (sentally_topic_partitions)
          ) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica reads {{ $value }} of the partitions of {{ $labels.topic }}."}

      - alert: SentallyLagNotFalling # resets() counts the falls of a gauge
        expr: count by (job, topic) (sentally_lag_records > 0 and resets(sentally_lag_records[10m]) == 0)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The lag on {{ $labels.topic }} only grows or stands still."}

      - alert: SentallyPredictionsLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(sentally_prediction_delay_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: More than 1% of predictions come over 30 s after their review.}

      - alert: SentallyDeadLetters
        expr: |
          sum by (job) (rate(sentally_reviews_total{outcome="refused"}[10m]))
          / sum by (job) (rate(sentally_reviews_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of reviews become dead letters."}

      - alert: SentallyRecordsLost # a replica finds most losses as it starts, before its first scrape
        expr: |
          sum by (job, topic) (
            (sentally_lost_records_total unless last_over_time(sentally_lost_records_total[1h] offset 1h))
            or increase(sentally_lost_records_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations: {summary: "Kafka deleted records of {{ $labels.topic }} before they were read."}

      - alert: SentallyLoopFailing
        expr: increase(sentally_loop_failures_total[10m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.loop }} of {{ $labels.instance }} keeps starting again."}

  - name: sentally-learning
    rules:
      - alert: SentallyNoLearner
        expr: sum by (job) (sentally_learner) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: No replica learns from feedback.}

      - alert: SentallyLabelLogUnsafe
        expr: max by (job) (sentally_label_log_unsafe) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The loss of one broker could lose labels.}

      - alert: SentallyFeedbackRefused
        expr: |
          sum by (job) (rate(sentally_feedback_total{outcome="refused"}[1h]))
          / sum by (job) (rate(sentally_feedback_total[1h])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of feedback becomes dead letters."}

      - alert: SentallyModelStale
        expr: |
          sentally_model_stale == 1
          or (
            sentally_model_version < on (job) group_left max by (job) (sentally_model_version offset 2m)
            and sentally_ready == 1
          )
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} scores without the newest labels."}

      - alert: SentallyMixedRecipes
        expr: count by (job) (group by (job, recipe) (sentally_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The replicas run different model settings.}

      # A version has one checksum, so more checksums than versions is a disagreement. Replicas are scraped at
      # different moments and are not always seen at one version, so three observations take the place of a `for`.
      - alert: SentallyReplicasDisagree
        expr: |
          count_over_time((
            count by (job) (count_values by (job) ("checksum", sentally_model_checksum and sentally_model_version > 0))
            > count by (job) (count_values by (job) ("version", sentally_model_version > 0))
            unless count by (job) (group by (job, recipe) (sentally_info)) > 1
          )[30m:1m]) >= 3
        labels: {severity: critical}
        annotations: {summary: Replicas have different counts at the same model version.}

      - record: job:sentally_labels:max
        expr: max by (job) (sum by (job, instance) (sentally_labels))

      - alert: SentallyLabelsFell
        expr: job:sentally_labels:max < 0.9 * max_over_time(job:sentally_labels:max[1h])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The model has lost over a tenth of its labels within an hour.}

  - name: sentally-quality
    rules:
      # Labelers mostly send the model's mistakes, so only the audit sample shows accuracy.
      - record: job_label_predicted:sentally_audit_verdicts:increase1d
        expr: sum by (job, label, predicted) (increase(sentally_verdicts_total{source="audit"}[1d]))

      # PromQL cannot compare two labels: the correct predictions are those that match a copy with `predicted` set to `label`.
      - record: job:sentally_audit_accuracy:ratio1d
        expr: |
          sum by (job) (
            job_label_predicted:sentally_audit_verdicts:increase1d
            and label_replace(
              sum by (job, label) (job_label_predicted:sentally_audit_verdicts:increase1d),
              "predicted", "$1", "label", "(.*)"
            )
          )
          / (sum by (job) (job_label_predicted:sentally_audit_verdicts:increase1d) >= 200)

      - alert: SentallyAuditAccuracyFell
        expr: |
          job:sentally_audit_accuracy:ratio1d
          < avg_over_time(job:sentally_audit_accuracy:ratio1d[7d] offset 1d) - 0.05
        for: 1h
        labels: {severity: warning}
        annotations: {summary: Accuracy on audit labels is over 5 points below that of the week before.}

      - record: job:sentally_unknown_words:ratio1h
        expr: |
          sum by (job) (increase(sentally_unknown_words_total[1h]))
          / (sum by (job) (increase(sentally_words_total[1h])) >= 1000)

      - alert: SentallyUnknownWordsRose
        expr: |
          job:sentally_unknown_words:ratio1h
          > avg_over_time(job:sentally_unknown_words:ratio1h[7d] offset 1d) + 0.1
        for: 1h
        labels: {severity: info}
        annotations: {summary: The share of unknown words is over 10 points above that of the week before.}

  - name: sentally-aspects
    rules:
      - record: job:sentally_scored_reviews:increase1h
        expr: sum by (job) (increase(sentally_reviews_total{outcome="scored"}[1h]))

      - record: job_aspect:sentally_complaints:increase1h
        expr: sum by (job, aspect) (increase(sentally_aspect_mentions_total{label="negative"}[1h]))

      # How many complaints this hour's reviews would hold at the rate of the week before.
      - record: job_aspect:sentally_expected_complaints:increase1h
        expr: |
          avg_over_time(job_aspect:sentally_complaints:increase1h[7d] offset 1h)
          / on (job) group_left () (avg_over_time(job:sentally_scored_reviews:increase1h[7d] offset 1h) > 0)
          * on (job) group_left job:sentally_scored_reviews:increase1h
          and job_aspect:sentally_complaints:increase1h offset 3h

      - alert: SentallyComplaintsJumped # twice as many, and five standard errors more
        expr: |
          job_aspect:sentally_complaints:increase1h
          > 2 * job_aspect:sentally_expected_complaints:increase1h
          > job_aspect:sentally_expected_complaints:increase1h + 5 * sqrt(job_aspect:sentally_expected_complaints:increase1h + 1)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Complaints about {{ $labels.aspect }} have more than doubled in the last hour."}
