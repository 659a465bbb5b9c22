# For `promtool test rules`. A check without exp_alerts says that the alert is silent.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one replica goes down, and later the other
    interval: 1m
    input_series:
      - {series: 'up{job="sentally", instance="a"}', values: 1x4 0x40}
      - {series: 'up{job="sentally", instance="b"}', values: 1x19 0x25}
      - {series: 'up{job="another", instance="c"}', values: 0x45}
    alert_rule_test:
      - {alertname: SentallyDown, eval_time: 19m}
      - alertname: SentallyDown
        eval_time: 23m
        exp_alerts:
          - exp_labels: {job: sentally, severity: critical}
            exp_annotations: {summary: No replica answers.}
      - alertname: SentallyReplicaNotReady
        eval_time: 16m
        exp_alerts: &a-is-not-ready
          - exp_labels: {job: sentally, instance: a, severity: warning}
            exp_annotations: {summary: a is down or not ready.}

  - name: no replica is found at all
    interval: 1m
    alert_rule_test:
      - alertname: SentallyDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica answers.}

  - name: a replica answers and is not ready
    interval: 1m
    input_series:
      - {series: 'up{job="sentally", instance="a"}', values: 1x20}
      - {series: 'sentally_ready{job="sentally", instance="a"}', values: 0x20}
    alert_rule_test:
      - {alertname: SentallyReplicaNotReady, eval_time: 9m}
      - {alertname: SentallyReplicaNotReady, eval_time: 11m, exp_alerts: *a-is-not-ready}

  - name: a long start, a short failover, and then trouble whose cause changes
    interval: 1m
    input_series:
      - {series: 'sentally_not_ready{job="sentally", instance="a", cause="starting"}', values: 1x4 0x15}
      - {series: 'sentally_not_ready{job="sentally", instance="a", cause="no_leader"}', values: 0x5 1 0 0 0 1 1 0x8}
      - {series: 'sentally_not_ready{job="sentally", instance="a", cause="scorer_stalled"}', values: 0x11 1x8}
    alert_rule_test:
      - {alertname: SentallyNoProgress, eval_time: 4m}
      - {alertname: SentallyNoProgress, eval_time: 7m}
      - alertname: SentallyNoProgress
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: sentally, instance: a, severity: critical}
            exp_annotations: {summary: "a gets no work done: scorer_stalled."}

  - name: the cluster grows, and the label log keeps its one replica
    interval: 1m
    input_series:
      - {series: 'sentally_label_log_unsafe{job="sentally", instance="a"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SentallyLabelLogUnsafe, eval_time: 9m}
      - alertname: SentallyLabelLogUnsafe
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: The loss of one broker could lose labels.}

  - name: a partition loses its reader while another has two, and then all do
    interval: 1m
    input_series:
      - {series: 'sentally_topic_partitions{job="sentally", instance="a", topic="reviews"}', values: 2x40}
      - {series: 'sentally_lag_records{job="sentally", instance="a", topic="reviews", partition="0"}', values: 0x19 stale}
      - {series: 'sentally_lag_records{job="sentally", instance="b", topic="reviews", partition="0"}', values: 0x19 stale}
      - {series: 'sentally_lag_records{job="sentally", instance="b", topic="reviews", partition="1"}', values: 0x9 stale}
    alert_rule_test:
      - {alertname: SentallyUnownedPartitions, eval_time: 9m}
      - alertname: SentallyUnownedPartitions
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: sentally, topic: reviews, severity: critical}
            exp_annotations: {summary: No replica reads 1 of the partitions of reviews.}
      - alertname: SentallyUnownedPartitions
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: sentally, topic: reviews, severity: critical}
            exp_annotations: {summary: No replica reads 2 of the partitions of reviews.}

  - name: a large backlog is worked off, and a small one is stuck
    interval: 1m
    input_series:
      - {series: 'sentally_lag_records{job="sentally", topic="reviews", partition="0"}', values: 900000-1000x30}
      - {series: 'sentally_lag_records{job="sentally", topic="feedback", partition="0"}', values: 0x14 3x15}
    alert_rule_test:
      - {alertname: SentallyLagNotFalling, eval_time: 14m}
      - alertname: SentallyLagNotFalling
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: sentally, topic: feedback, severity: warning}
            exp_annotations: {summary: The lag on feedback only grows or stands still.}

  - name: a tenth of the predictions become late
    interval: 1m
    input_series:
      - {series: 'sentally_prediction_delay_seconds_bucket{job="sentally", le="30.0"}', values: 0+100x20 2090+90x20}
      - {series: 'sentally_prediction_delay_seconds_bucket{job="sentally", le="60.0"}', values: 0+100x41}
      - {series: 'sentally_prediction_delay_seconds_bucket{job="sentally", le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {alertname: SentallyPredictionsLate, eval_time: 20m}
      - alertname: SentallyPredictionsLate
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: More than 1% of predictions come over 30 s after their review.}

  - name: a trickle of dead letters becomes a flood
    interval: 1m
    input_series:
      - {series: 'sentally_reviews_total{job="sentally", outcome="scored"}', values: 0+1000x45}
      - {series: 'sentally_reviews_total{job="sentally", outcome="refused"}', values: 0+1x20 1020+1000x24}
    alert_rule_test:
      - {alertname: SentallyDeadLetters, eval_time: 20m}
      - alertname: SentallyDeadLetters
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: 50% of reviews become dead letters.}

  - name: feedback starts to be refused
    interval: 1m
    input_series:
      - {series: 'sentally_feedback_total{job="sentally", outcome="learned"}', values: 0+3x100}
      - {series: 'sentally_feedback_total{job="sentally", outcome="refused"}', values: 0x20 1+1x79}
    alert_rule_test:
      - {alertname: SentallyFeedbackRefused, eval_time: 20m}
      - alertname: SentallyFeedbackRefused
        eval_time: 90m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: 25% of feedback becomes dead letters.}

  - name: records are lost before the first scrape, and more later
    interval: 1m
    input_series:
      - {series: 'sentally_lost_records_total{job="sentally", topic="reviews"}', values: 7x99 9x10}
      - {series: 'sentally_lost_records_total{job="sentally", topic="feedback"}', values: 0x110}
    alert_rule_test:
      - alertname: SentallyRecordsLost
        eval_time: 5m
        exp_alerts: &reviews-lost
          - exp_labels: {job: sentally, topic: reviews, severity: critical}
            exp_annotations: {summary: Kafka deleted records of reviews before they were read.}
      - {alertname: SentallyRecordsLost, eval_time: 90m}
      - {alertname: SentallyRecordsLost, eval_time: 105m, exp_alerts: *reviews-lost}

  - name: a loop fails in a short outage, and later permanently
    interval: 1m
    input_series:
      - {series: 'sentally_loop_failures_total{job="sentally", instance="a", loop="scorer"}', values: 0 0 9x28 15+6x20}
    alert_rule_test:
      - {alertname: SentallyLoopFailing, eval_time: 13m}
      - alertname: SentallyLoopFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: sentally, instance: a, loop: scorer, severity: warning}
            exp_annotations: {summary: The scorer of a keeps starting again.}

  - name: the learner moves, and later there is none, although another deployment has one
    interval: 1m
    input_series:
      - {series: 'sentally_learner{job="sentally", instance="a"}', values: 1x4 0x25}
      - {series: 'sentally_learner{job="sentally", instance="b"}', values: 0x6 1x12 0x10}
      - {series: 'sentally_learner{job="sentally-test", instance="c"}', values: 1x30}
    alert_rule_test:
      - {alertname: SentallyNoLearner, eval_time: 12m}
      - alertname: SentallyNoLearner
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: No replica learns from feedback.}

  - name: b trails by a scrape and then stops following, c has a full disk, and d rebuilds
    interval: 1m
    input_series:
      - {series: 'sentally_model_version{job="sentally", instance="a"}', values: 10+100x30}
      - {series: 'sentally_model_version{job="sentally", instance="b"}', values: 0+100x15 1500x14}
      - {series: 'sentally_ready{job="sentally", instance="b"}', values: 1x30}
      - {series: 'sentally_model_stale{job="sentally", instance="c"}', values: 0x15 1x14}
      - {series: 'sentally_model_version{job="sentally", instance="d"}', values: 0x30}
      - {series: 'sentally_ready{job="sentally", instance="d"}', values: 0x30}
    alert_rule_test:
      - {alertname: SentallyModelStale, eval_time: 15m}
      - alertname: SentallyModelStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: sentally, instance: b, severity: warning}
            exp_annotations: {summary: b scores without the newest labels.}
          - exp_labels: {job: sentally, instance: c, severity: warning}
            exp_annotations: {summary: c scores without the newest labels.}

  - name: replicas differ at different versions, and then at the same one now and again
    interval: 1m
    input_series:
      - {series: 'sentally_model_version{job="sentally", instance="a"}', values: 0x4 5x4 7 8 9 10 11 12}
      - {series: 'sentally_model_version{job="sentally", instance="b"}', values: 0x4 6x4 7 9 9 11 11 13}
      - {series: 'sentally_model_checksum{job="sentally", instance="a"}', values: 0x4 111+1x10}
      - {series: 'sentally_model_checksum{job="sentally", instance="b"}', values: 1x4 222+1x10}
    alert_rule_test:
      - {alertname: SentallyReplicasDisagree, eval_time: 9m}
      - alertname: SentallyReplicasDisagree
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: sentally, severity: critical}
            exp_annotations: {summary: Replicas have different counts at the same model version.}

  - name: the rollout of another recipe is no disagreement, but must end
    interval: 1m
    input_series:
      - {series: 'sentally_info{job="sentally", instance="a", recipe="old"}', values: 1x40}
      - {series: 'sentally_info{job="sentally", instance="b", recipe="new"}', values: 1x40}
      - {series: 'sentally_model_version{job="sentally", instance="a"}', values: 5x40}
      - {series: 'sentally_model_version{job="sentally", instance="b"}', values: 5x40}
      - {series: 'sentally_model_checksum{job="sentally", instance="a"}', values: 111x40}
      - {series: 'sentally_model_checksum{job="sentally", instance="b"}', values: 222x40}
    alert_rule_test:
      - {alertname: SentallyReplicasDisagree, eval_time: 20m}
      - {alertname: SentallyMixedRecipes, eval_time: 20m}
      - alertname: SentallyMixedRecipes
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: The replicas run different model settings.}

  - name: one of two replicas leaves, and later a fifth of the labels are revoked
    interval: 1m
    input_series:
      - {series: 'sentally_labels{job="sentally", instance="a", label="positive"}', values: 500x19 300x10}
      - {series: 'sentally_labels{job="sentally", instance="a", label="negative"}', values: 500x30}
      - {series: 'sentally_labels{job="sentally", instance="b", label="positive"}', values: 500x4 stale}
      - {series: 'sentally_labels{job="sentally", instance="b", label="negative"}', values: 500x4 stale}
    alert_rule_test:
      - {alertname: SentallyLabelsFell, eval_time: 19m}
      - alertname: SentallyLabelsFell
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: sentally, severity: warning}
            exp_annotations: {summary: The model has lost over a tenth of its labels within an hour.}
