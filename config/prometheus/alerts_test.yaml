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

- name: an auditor that keeps finding stale keys, and not a stray key, old findings or a dry run
  interval: 1m
  input_series:
  - {series: 'unstale_condition{policy="shop", type="Ready", reason="Streaming"}', values: 1x120}
  - {series: 'unstale_condition{policy="dry", type="Ready", reason="DryRun"}', values: 1x120}
  - {series: 'unstale_audit_stale_total{policy="shop", rule="bypassed"}', values: 0+1x20 20x100}
  - {series: 'unstale_audit_stale_total{policy="shop", rule="stray"}', values: 0x5 1x5 2x110}
  - {series: 'unstale_audit_stale_total{policy="shop", rule="mended"}', values: 500x120}
  - {series: 'unstale_audit_stale_total{policy="dry", rule="item"}', values: 0+10x120}
  promql_expr_test:
  - expr: *firing
    eval_time: 30m
    exp_samples:
    - {labels: '{alertname="UnstaleAuditFindsStaleKeys", severity="warning", policy="shop", rule="bypassed"}', value: 1}
  - {expr: *firing, eval_time: 90m, exp_samples: []}

- name: an auditor that can judge nothing, and not one that skips some keys, or finds few cached
  interval: 1m
  input_series:
  - {series: 'unstale_audit_rules{policy="no-values"}', values: 0x60}
  - {series: 'unstale_audit_rules{policy="shop"}', values: 3x60}
  - {series: 'unstale_audit_unjudged_total{policy="shop", rule="serialised"}', values: 0+50x60}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="serialised"}', values: 0x60}
  - {series: 'unstale_audit_unjudged_total{policy="shop", rule="mixed"}', values: 0+50x60}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="mixed"}', values: 0+1x60}
  - {series: 'unstale_audit_unjudged_total{policy="shop", rule="cold"}', values: 0+1x60}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="cold"}', values: 0x60}
  promql_expr_test:
  - expr: *firing
    eval_time: 30m
    exp_samples:
    - {labels: '{alertname="UnstaleAuditJudgesNothing", severity="warning", policy="no-values"}', value: 1}
    - {labels: '{alertname="UnstaleAuditJudgesNothing", severity="warning", policy="shop", rule="serialised"}', value: 1}

- name: an auditor whose reads fail, and not a cold cache, a passing error, or a source that is away
  interval: 1m
  input_series:
  - {series: 'unstale_condition{policy="shop", type="Ready", reason="Streaming"}', values: 1x60}
  - {series: 'unstale_condition{policy="away", type="Ready", reason="SourceUnreachable"}', values: 0x60}
  - {series: 'unstale_audit_errors_total{policy="shop", rule="denied"}', values: 0+60x60}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="denied"}', values: 7x60}
  - {series: 'unstale_audit_errors_total{policy="shop", rule="flaky"}', values: 0+1x60}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="flaky"}', values: 0+500x60}
  - {series: 'unstale_audit_errors_total{policy="shop", rule="cold"}', values: 0x5 1x55}
  - {series: 'unstale_audit_checked_total{policy="shop", rule="cold"}', values: 0x60}
  - {series: 'unstale_audit_errors_total{policy="away", rule="item"}', values: 0+60x60}
  promql_expr_test:
  - expr: *firing
    eval_time: 25m
    exp_samples:
    - {labels: '{alertname="UnstaleAuditFailing", severity="warning", policy="shop", rule="denied"}', value: 1}
    - {labels: '{alertname="UnstaleNotStreaming", severity="critical", policy="away"}', value: 1}

- name: warm-ups that fail or stand still, each with one alert, and not a slow one, a frequent one, or one behind a sweep
  interval: 1m
  input_series:
  - {series: 'unstale_condition{policy="shop", type="Ready", reason="Streaming"}', values: 1x60}
  - {series: 'unstale_condition{policy="failing", type="Ready", reason="Streaming"}', values: 1x60}
  - {series: 'unstale_condition{policy="failing", type="Degraded", reason="WarmUpFailing"}', values: 1x60}
  - {series: 'unstale_warmup_rows{policy="failing", rule="item"}', values: 0x60}
  - {series: 'unstale_condition{policy="away", type="Ready", reason="TargetUnreachable"}', values: 0x60}
  - {series: 'unstale_warmup_rows{policy="away", rule="item"}', values: 0x60}
  - {series: 'unstale_warmup_rows{policy="shop", rule="stuck"}', values: 0 100 200x58}
  - {series: 'unstale_warmup_rows{policy="shop", rule="slow"}', values: 0+60x60}
  - {series: 'unstale_warmup_rows{policy="shop", rule="frequent"}', values: 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _}
  - {series: 'unstale_warmup_rows{policy="shop", rule="swept"}', values: 0x60}
  - {series: 'unstale_sweep_progress_ratio{policy="shop", rule="swept"}', values: 0+0.01x60}
  promql_expr_test:
  - expr: *firing
    eval_time: 22m
    exp_samples:
    - {labels: '{alertname="UnstaleWarmUpFailing", severity="warning", policy="failing"}', value: 1}
    - {labels: '{alertname="UnstaleWarmUpStuck", severity="warning", policy="shop", rule="stuck"}', value: 1}
    - {labels: '{alertname="UnstaleNotStreaming", severity="critical", policy="away"}', value: 1}
