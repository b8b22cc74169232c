groups:
  - name: logitserve
    rules:
      - alert: LogitserveReplicaDown
        # Where targets are discovered, a replica that is gone has no `up` at all.
        expr: up{job="logitserve"} == 0 or absent(up{job="logitserve"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "Every replica" }} is down.'

      - alert: LogitserveRequestsFailing
        # By route, so that busy scoring does not hide a case log whose database is down.
        # The health routes answer 503 in every orderly stop.
        expr: |
          sum by (route) (rate(logitserve_requests_total{status=~"5..", route!~"/health|/v2/health/.*"}[5m]))
            / sum by (route) (rate(logitserve_requests_total[5m])) > 0.01
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of requests to {{ $labels.route }} fail. The log has the cause."

      - alert: LogitserveModelFileBroken
        expr: max by (model) (logitserve_model_file_broken) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The file of {{ $labels.model }} is broken. No replica can start until it is mended."

      - alert: LogitserveVersionsDiffer
        expr: count by (model) (count by (model, version) (logitserve_model_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Replicas serve different versions of {{ $labels.model }}."

      - alert: LogitserveFieldStoppedArriving
        # At least 30 rows in the last day, over 95% without the field, which most had the week before.
        expr: |
          sum by (model, field) (increase(logitserve_imputed_fields_total[1d]))
            / on (model) group_left () (sum by (model) (increase(logitserve_scored_rows_total[1d])) >= 30) > 0.95
          and
          sum by (model, field) (increase(logitserve_imputed_fields_total[7d] offset 1d))
            / on (model) group_left sum by (model) (increase(logitserve_scored_rows_total[7d] offset 1d)) < 0.5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.model }} no longer have {{ $labels.field }}."

  # These rules need a scrape of /cases/metrics, with the API key. Without it they never fire.
  - name: logitserve-cases
    rules:
      - alert: LogitserveModelMiscalibrated
        # Only the version in service, so that an update resolves the alert.
        expr: |
          max by (model, version) (logitserve_live_calibration_status{status="miscalibrated"}) == 1
            and on (model, version) logitserve_model_info
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Outcomes differ from what {{ $labels.model }} predicts. Run logitserve update --dry-run."

      - alert: LogitserveInputDrift
        expr: max by (model, field) (logitserve_live_drift_status{status="shifted"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.field }} differs from the training data of {{ $labels.model }}. Check its unit and source."
