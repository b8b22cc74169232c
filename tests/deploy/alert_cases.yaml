# For `promtool test rules`. A series has one value a minute.
rule_files: [../../deploy/alerts.yaml]

tests:
  - name: a replica that stays down alerts, and one that restarts does not
    interval: 1m
    input_series:
      - {series: 'up{job="logitserve", instance="a"}', values: 1 0 0 0 0}
      - {series: 'up{job="logitserve", instance="b"}', values: 1 1 1 1 0}
    alert_rule_test:
      - alertname: LogitserveReplicaDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: logitserve, instance: a}
            exp_annotations: {summary: a is down.}

  - name: having no replica to scrape alerts
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x4}
    alert_rule_test:
      - alertname: LogitserveReplicaDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: logitserve}
            exp_annotations: {summary: Every replica is down.}

  - name: a failing case log alerts beside busy scoring; rare errors, bad input and stops do not
    interval: 1m
    input_series:
      - {series: 'logitserve_requests_total{route="/cases", status="503"}', values: 0+1x10}
      - {series: 'logitserve_requests_total{route="/predict", status="200"}', values: 0+9000x10}
      - {series: 'logitserve_requests_total{route="/predict", status="422"}', values: 0+1000x10}
      - {series: 'logitserve_requests_total{route="/predict", status="503"}', values: 0+10x10}
      - {series: 'logitserve_requests_total{route="/health", status="503"}', values: 0+5x10}
      - {series: 'logitserve_requests_total{route="/v2/health/ready", status="503"}', values: 0+5x10}
    alert_rule_test:
      - alertname: LogitserveRequestsFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, route: /cases}
            exp_annotations: {summary: Over 1% of requests to /cases fail. The log has the cause.}

  - name: a file that stays broken alerts once, and one caught half written does not
    interval: 1m
    input_series:
      - {series: 'logitserve_model_file_broken{model="colic", instance="a"}', values: 0 1 1 1 1}
      - {series: 'logitserve_model_file_broken{model="colic", instance="b"}', values: 0 1 1 1 1}
      - {series: 'logitserve_model_file_broken{model="admission", instance="a"}', values: 0 0 0 0 1}
    alert_rule_test:
      - alertname: LogitserveModelFileBroken
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, model: colic}
            exp_annotations:
              summary: The file of colic is broken. No replica can start until it is mended.

  - name: versions that stay apart alert, and a rollout does not
    interval: 1m
    input_series:
      - {series: 'logitserve_model_info{model="colic", version="old", instance="a"}', values: 1x12}
      - {series: 'logitserve_model_info{model="colic", version="new", instance="b"}', values: 1x12}
      - {series: 'logitserve_model_info{model="admission", version="new", instance="a"}', values: 1x12}
      - {series: 'logitserve_model_info{model="admission", version="old", instance="b"}', values: 1 1 stale}
      - {series: 'logitserve_model_info{model="admission", version="new", instance="b"}', values: _ _ 1x10}
    alert_rule_test:
      - {alertname: LogitserveVersionsDiffer, eval_time: 1m, exp_alerts: []}
      - alertname: LogitserveVersionsDiffer
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, model: colic}
            exp_annotations: {summary: Replicas serve different versions of colic.}

  - name: a field that stops arriving alerts; one that was always missing, or a model with few rows, does not
    interval: 1h
    input_series:
      - {series: 'logitserve_scored_rows_total{model="colic"}', values: 0+10x52}
      - {series: 'logitserve_imputed_fields_total{model="colic", field="pulse"}', values: 0x24 10+10x27}
      - {series: 'logitserve_imputed_fields_total{model="colic", field="protein"}', values: 0+10x52}
      - {series: 'logitserve_imputed_fields_total{model="colic", field="pain"}', values: 0+1x52}
      - {series: 'logitserve_scored_rows_total{model="admission"}', values: 0+1x52}
      - {series: 'logitserve_imputed_fields_total{model="admission", field="gre"}', values: 0x24 1+1x27}
    alert_rule_test:
      - {alertname: LogitserveFieldStoppedArriving, eval_time: 30h, exp_alerts: []}
      - alertname: LogitserveFieldStoppedArriving
        eval_time: 52h
        exp_alerts:
          - exp_labels: {severity: warning, model: colic, field: pulse}
            exp_annotations: {summary: Requests to colic no longer have pulse.}

  - name: a miscalibrated version alerts while it is in service
    interval: 1m
    input_series:
      - {series: 'logitserve_model_info{model="colic", version="old"}', values: 1x70 stale}
      - {series: 'logitserve_model_info{model="colic", version="new"}', values: _x71 1x70}
      - {series: 'logitserve_live_calibration_status{model="colic", version="old", status="miscalibrated"}', values: 1x140}
      - {series: 'logitserve_live_calibration_status{model="colic", version="new", status="miscalibrated"}', values: 0x140}
      - {series: 'logitserve_live_calibration_status{model="colic", version="new", status="too_few"}', values: 1x140}
    alert_rule_test:
      - alertname: LogitserveModelMiscalibrated
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, model: colic, version: old}
            exp_annotations:
              summary: Outcomes differ from what colic predicts. Run logitserve update --dry-run.
      - {alertname: LogitserveModelMiscalibrated, eval_time: 140m, exp_alerts: []}

  - name: a shifted field alerts once, and a stable one does not
    interval: 1m
    input_series:
      - {series: 'logitserve_live_drift_status{model="colic", field="pulse", status="shifted", instance="a"}', values: 1x65}
      - {series: 'logitserve_live_drift_status{model="colic", field="pulse", status="shifted", instance="b"}', values: 1x65}
      - {series: 'logitserve_live_drift_status{model="colic", field="pain", status="shifted"}', values: 0x65}
      - {series: 'logitserve_live_drift_status{model="colic", field="pain", status="stable"}', values: 1x65}
    alert_rule_test:
      - alertname: LogitserveInputDrift
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, model: colic, field: pulse}
            exp_annotations:
              summary: pulse differs from the training data of colic. Check its unit and source.
