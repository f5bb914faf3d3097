# For promtool test rules. Each case has a policy in trouble beside one that only looks so.
rule_files: [alerts.yaml]
tests:
- name: a syncer that does not answer, or has no pod
  interval: 1m
  input_series:
  - {series: 'up{namespace="a", policy="down", component="syncer"}', values: 0x10}
  - {series: 'up{namespace="a", policy="podless", component="retry-worker"}', values: 1x10}
  - {series: 'unstale_condition{namespace="a", policy="podless", component="retry-worker", type="Ready"}', values: 1x10}
  - {series: 'up{namespace="a", policy="fine", component="syncer", pod="1"}', values: 0x10}
  - {series: 'unstale_condition{namespace="a", policy="fine", component="syncer", pod="2", type="Ready"}', values: 1x10}
  promql_expr_test:
  - {expr: &firing 'count without (alertstate) (ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
  - expr: *firing
    eval_time: 6m
    exp_samples:
    - {labels: '{alertname="UnstaleSyncerDown", severity="critical", namespace="a", policy="down"}', value: 1}
    - {labels: '{alertname="UnstaleSyncerDown", severity="critical", namespace="a", policy="podless"}', value: 1}

- name: a ready retry worker does not hide a stalled syncer, and a standby is no trouble
  interval: 1m
  input_series:
  - {series: 'unstale_condition{policy="stalled", component="syncer", type="Ready", reason="GrantMissing"}', values: 0x10}
  - {series: 'unstale_condition{policy="stalled", component="retry-worker", type="Ready"}', values: 1x10}
  - {series: 'unstale_condition{policy="fine", component="syncer", type="Ready", reason="Standby"}', values: 0x10}
  - {series: 'unstale_condition{policy="fine", component="syncer", type="Ready", reason="Streaming"}', values: 1x10}
  promql_expr_test:
  - expr: *firing
    eval_time: 6m
    exp_samples: [{labels: '{alertname="UnstaleNotStreaming", severity="critical", policy="stalled"}', value: 1}]

- name: lag that lasts, and not a spike
  interval: 1m
  input_series:
  - {series: 'unstale_lag_seconds{namespace="a", policy="slow"}', values: 90x10}
  - {series: 'unstale_lag_seconds{namespace="a", policy="spike"}', values: 0 0 0 0 60 120 180 0}
  alert_rule_test:
  - alertname: UnstaleLagging
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, policy: slow}
      exp_annotations:
        summary: Changes of a/slow wait for 1m 30s.
        description: Their keys are stale meanwhile. Look for a Redis master that is away, a bulk write, or a low maxDeletesPerSecond.
        runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalelagging

- name: dead letters alert once, and other causes of Degraded by their reason
  interval: 1m
  input_series:
  - {series: 'unstale_failed_deletes{policy="dead", state="dead_lettered"}', values: 3x15}
  - {series: 'unstale_condition{policy="dead", type="Degraded", reason="DeadLetters"}', values: 1x15}
  - {series: 'unstale_condition{policy="missed", type="Degraded", reason="UnacknowledgedMiss"}', values: 1x15}
  - {series: 'unstale_failed_deletes{policy="fine", state="dead_lettered"}', values: 0x15}
  - {series: 'unstale_condition{policy="fine", type="Degraded", reason="AsExpected"}', values: 0x15}
  promql_expr_test:
  - expr: *firing
    eval_time: 12m
    exp_samples:
    - {labels: '{alertname="UnstaleDeadLetters", severity="critical", policy="dead"}', value: 1}
    - {labels: '{alertname="UnstaleDegraded", severity="warning", policy="missed", reason="UnacknowledgedMiss"}', value: 1}

- name: a queue that nobody works off
  interval: 1m
  input_series:
  - {series: 'unstale_failed_deletes{policy="stuck", state="retrying"}', values: 3x15}
  - {series: 'unstale_failed_deletes{policy="busy", state="retrying"}', values: 3x15}
  - {series: 'unstale_retry_attempts_total{policy="busy", outcome="refused"}', values: 0+3x15}
  promql_expr_test:
  - expr: *firing
    eval_time: 12m
    exp_samples: [{labels: '{alertname="UnstaleRetriesStuck", severity="warning", policy="stuck"}', value: 1}]

- name: a busy rule that finds nothing, and not a quiet one, nor one that seldom finds
  interval: 1m
  input_series:
  - {series: 'unstale_deletes_total{rule="typo", pass="first"}', values: 0+100x30}
  - {series: 'unstale_keys_found_total{rule="typo", pass="first"}', values: 0x30}
  - {series: 'unstale_keys_found_total{rule="typo", pass="sweep"}', values: 0+1x30}
  - {series: 'unstale_deletes_total{rule="quiet", pass="first"}', values: 0+1x30}
  - {series: 'unstale_deletes_total{rule="seldom", pass="first"}', values: 0+100x30}
  - {series: 'unstale_keys_found_total{rule="seldom", pass="first"}', values: 0 1x30}
  promql_expr_test:
  - expr: *firing
    eval_time: 30m
    exp_samples: [{labels: '{alertname="UnstaleRuleFindsNothing", severity="warning", rule="typo"}', value: 1}]

- name: a leader that is not fresh, and not its standby, a dry run or a short sweep
  interval: 1m
  input_series:
  - {series: 'unstale_condition{policy="stale", type="Ready", reason="Streaming"}', values: 1x15}
  - {series: 'unstale_condition{policy="stale", type="Fresh", reason="Sweeping"}', values: 0x15}
  - {series: 'unstale_condition{policy="pair", type="Ready", reason="Streaming"}', values: 1x15}
  - {series: 'unstale_condition{policy="pair", type="Fresh", reason="AsExpected"}', values: 1x15}
  - {series: 'unstale_condition{policy="pair", type="Fresh", reason="Standby"}', values: 0x15}
  - {series: 'unstale_condition{policy="dry", type="Ready", reason="DryRun"}', values: 1x15}
  - {series: 'unstale_condition{policy="dry", type="Fresh", reason="DryRun"}', values: 0x15}
  - {series: 'unstale_condition{policy="short", type="Ready", reason="Streaming"}', values: 1x15}
  - {series: 'unstale_condition{policy="short", type="Fresh"}', values: 1x6 0x8}
  promql_expr_test:
  - expr: *firing
    eval_time: 12m
    exp_samples: [{labels: '{alertname="UnstaleNotFresh", severity="warning", policy="stale"}', value: 1}]

- name: a halted upgrade, and a forgotten dry run
  interval: 1m
  input_series:
  - {series: unstale_operator_upgrade_halted, values: 1x20 0x1430}
  - {series: 'unstale_condition{policy="dry", type="Ready", reason="DryRun"}', values: 1x1450}
  - {series: 'unstale_condition{policy="real", type="Ready", reason="Streaming"}', values: 1x1450}
  promql_expr_test:
  - expr: *firing
    eval_time: 16m
    exp_samples: [{labels: '{alertname="UnstaleUpgradeHalted", severity="warning"}', value: 1}]
  - expr: *firing
    eval_time: 24h5m
    exp_samples: [{labels: '{alertname="UnstaleDryRunLeftOn", severity="info", policy="dry"}', value: 1}]

- name: policies that only the operator can speak for, whatever their reason does, and each with one alert
  interval: 1m
  input_series:
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="podless", type="Ready", reason="Starting"}', values: 0x2 stale}
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="podless", type="Ready", reason="ObjectRefused"}', values: _x3 0x20}
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="paused", type="Ready", reason="Suspended"}', values: 0x20}
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="edited", type="Ready", reason="TableMissing"}', values: 0x20}
  - {series: 'up{namespace="a", policy="edited", component="syncer"}', values: 1x20}
  - {series: 'unstale_condition{namespace="a", policy="edited", component="syncer", type="Ready"}', values: 1x20}
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="new", type="Ready", reason="Starting"}', values: 0x2 stale}
  - {series: 'unstale_operator_policy_condition{namespace="a", policy="unscraped", type="Ready", reason="Streaming"}', values: 1x20}
  - {series: 'unstale_operator_policy_condition{namespace="b", policy="podless", type="Ready", reason="Streaming"}', values: 1x20}
  - {series: 'up{namespace="b", policy="podless", component="syncer"}', values: 1x20}
  - {series: 'unstale_condition{namespace="b", policy="podless", component="syncer", type="Ready"}', values: 1x20}
  promql_expr_test:
  - expr: *firing
    eval_time: 6m
    exp_samples:
    - &podless {labels: '{alertname="UnstaleNoPods", severity="critical", namespace="a", policy="podless"}', value: 1}
    - &paused {labels: '{alertname="UnstaleSuspended", severity="warning", namespace="a", policy="paused"}', value: 1}
  - expr: *firing
    eval_time: 16m
    exp_samples: [*podless, *paused, {labels: '{alertname="UnstaleNotReady", severity="warning", namespace="a", policy="edited"}', value: 1}]

- name: an operator that is gone, and not one that was replaced
  interval: 1m
  input_series:
  - {series: 'unstale_operator_upgrade_halted{pod="1"}', values: 0x2 stale}
  - {series: 'unstale_operator_upgrade_halted{pod="2"}', values: _x5 0x20 stale}
  promql_expr_test:
  - {expr: *firing, eval_time: 20m, exp_samples: []}
  - expr: *firing
    eval_time: 40m
    exp_samples: [{labels: '{alertname="UnstaleOperatorDown", severity="warning"}', value: 1}]
