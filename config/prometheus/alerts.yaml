# Alerts for unstale. They expect each worker's target to carry the labels namespace, policy and component, and the operator's
# series to keep their own, as with the chart's PodMonitors. docs/reference/monitoring.md shows how to do that without them.
groups:
- name: unstale
  rules:
  - alert: UnstaleSyncerDown
    expr: |
      group by (namespace, policy) (up{component=~"syncer|retry-worker", policy!=""})
      unless on (namespace, policy) unstale_condition{type="Ready", component!="retry-worker"}
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No syncer of {{ $labels.namespace }}/{{ $labels.policy }} answers.
      description: Keys may be going stale. The policy's Ready condition says what keeps its pods from running.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalesyncerdown
  - alert: UnstaleNotStreaming
    expr: max by (namespace, policy) (unstale_condition{type="Ready", component!="retry-worker"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No syncer of {{ $labels.namespace }}/{{ $labels.policy }} follows the binlog.
      description: Keys are going stale. The policy's Ready condition has the cause and the fix.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalenotstreaming
  - alert: UnstaleNoPods
    expr: |
      group by (namespace, policy) (unstale_operator_policy_condition{type="Ready", reason!="Suspended"} == 0)
      unless on (namespace, policy) up{component=~"syncer|retry-worker"}
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} is not Ready, and Prometheus sees none of its pods."
      description: Keys are going stale. The policy's Ready condition says what keeps its pods from running.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalenopods
  - alert: UnstaleSuspended
    expr: group by (namespace, policy) (unstale_operator_policy_condition{type="Ready", reason="Suspended"})
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} is suspended."
      description: No key is deleted, so the cache goes stale. Set spec.suspend to false.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalesuspended
  - alert: UnstaleNotReady
    expr: |
      group by (namespace, policy) (unstale_operator_policy_condition{type="Ready"} == 0)
      and on (namespace, policy) unstale_condition{type="Ready", component!="retry-worker"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} is not Ready, though a syncer streams."
      description: An edit has not taken effect, or the operator cannot reach the pods. The policy's Ready condition says which.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalenotready
  - alert: UnstaleNotFresh
    expr: |
      max by (namespace, policy) (unstale_condition{type="Fresh"}) == 0
      and on (namespace, policy) unstale_condition{type="Ready", reason="Streaming", component!="retry-worker"} == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Keys of {{ $labels.namespace }}/{{ $labels.policy }} may be stale for longer than spec.maxStaleness.
      description: The policy's Fresh condition names the rule and the cause.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalenotfresh
  - alert: UnstaleLagging
    expr: max by (namespace, policy) (unstale_lag_seconds) > 30
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Changes of {{ $labels.namespace }}/{{ $labels.policy }} wait for {{ $value | humanizeDuration }}.
      description: Their keys are stale meanwhile. Look for a Redis master that is away, a bulk write, or a low maxDeletesPerSecond.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalelagging
  - alert: UnstaleDeadLetters
    expr: max by (namespace, policy) (unstale_failed_deletes{state="dead_lettered"}) > 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Redis keeps refusing {{ $value }} keys of {{ $labels.namespace }}/{{ $labels.policy }}.
      description: They stay stale until a person acts. See why with unstale dead-letters list.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaledeadletters
  - alert: UnstaleDegraded
    expr: max by (namespace, policy, reason) (unstale_condition{type="Degraded", reason!~"DeadLetters|Suspended|WarmUpFailing"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} is degraded: {{ $labels.reason }}."
      description: Some keys may be stale or are at risk. The policy's Degraded condition has the cause and the fix.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaledegraded
  - alert: UnstaleRetriesStuck
    expr: |
      max by (namespace, policy) (unstale_failed_deletes{state="retrying"}) > 0
      unless on (namespace, policy) rate(unstale_retry_attempts_total[10m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Refused keys of {{ $labels.namespace }}/{{ $labels.policy }} are not being retried.
      description: Check that a retry worker runs and reaches the queue, and that retry.maxBackoff is under 20 minutes.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleretriesstuck
  - alert: UnstaleRuleFindsNothing
    expr: |
      sum by (namespace, policy, rule) (increase(unstale_deletes_total{pass="first"}[6h])) >= 1000
      unless on (namespace, policy, rule) increase(unstale_keys_found_total{pass="first"}[6h]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Rule {{ $labels.rule }} of {{ $labels.namespace }}/{{ $labels.policy }} is busy and finds no keys.
      description: The application may spell its keys differently. Compare a real key with what unstale explain prints.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalerulefindsnothing
  # A slow reader leaves a stale key now and then, and a dry run leaves many.
  - alert: UnstaleAuditFindsStaleKeys
    expr: |
      sum by (namespace, policy, rule) (increase(unstale_audit_stale_total[1h])) >= 5
      and on (namespace, policy) unstale_condition{type="Ready", reason="Streaming", component!="retry-worker"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The auditor finds stale keys of rule {{ $labels.rule }} of {{ $labels.namespace }}/{{ $labels.policy }}.
      description: It sees only a sample, so more keys may be stale. Look for writes that bypass the binlog, slow readers, or wrongly built values.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleauditfindsstalekeys
  - alert: UnstaleAuditJudgesNothing
    expr: |
      sum by (namespace, policy, rule) (increase(unstale_audit_unjudged_total[1h])) >= 100
      unless on (namespace, policy, rule) increase(unstale_audit_checked_total[1h]) > 0
      or max by (namespace, policy) (unstale_audit_rules) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The auditor of {{ $labels.namespace }}/{{ $labels.policy }} can judge no key{{ with $labels.rule }} of rule {{ . }}{{ end }}.
      description: Stale keys would go unnoticed. The policy's status.audit says why.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleauditjudgesnothing
  # By errors, since an auditor that finds nothing cached checks nothing either.
  - alert: UnstaleAuditFailing
    expr: |
      sum by (namespace, policy, rule) (increase(unstale_audit_errors_total[5m])) > 0
      unless on (namespace, policy, rule) increase(unstale_audit_checked_total[5m]) > 0
      and on (namespace, policy) unstale_condition{type="Ready", reason="Streaming", component!="retry-worker"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The auditor has stopped checking rule {{ $labels.rule }} of {{ $labels.namespace }}/{{ $labels.policy }}.
      description: Its reads of MySQL or Redis fail, so stale keys would go unnoticed. The policy's status.audit has the error.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleauditfailing
  - alert: UnstaleWarmUpFailing
    expr: max by (namespace, policy) (unstale_condition{type="Degraded", reason="WarmUpFailing"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A warm-up of {{ $labels.namespace }}/{{ $labels.policy }} fails.
      description: Readers miss the cache and load MySQL. The policy's Degraded condition names the rule and the error.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalewarmupfailing
  # A warm-up rightly waits for a sweep of its rule.
  - alert: UnstaleWarmUpStuck
    expr: |
      group by (namespace, policy, rule) (unstale_warmup_rows and changes(unstale_warmup_rows[5m]) == 0)
      unless on (namespace, policy, rule) unstale_sweep_progress_ratio
      unless on (namespace, policy) unstale_condition{type="Degraded", reason="WarmUpFailing"} == 1
      and on (namespace, policy) unstale_condition{type="Ready", reason="Streaming", component!="retry-worker"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The warm-up of rule {{ $labels.rule }} of {{ $labels.namespace }}/{{ $labels.policy }} makes no progress.
      description: Readers miss the cache and load MySQL. Start with the policy's Degraded condition.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstalewarmupstuck
  - alert: UnstaleUpgradeHalted
    expr: max(unstale_operator_upgrade_halted) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An upgrade of the workers has stopped halfway.
      description: The new pods of some policies fail. Find them with kubectl get events -A --field-selector reason=UpgradeHalted.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleupgradehalted
  - alert: UnstaleOperatorDown
    expr: group(last_over_time(unstale_operator_upgrade_halted[1d])) unless group(unstale_operator_upgrade_halted)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The operator does not answer.
      description: Workers go on deleting keys. Status stands still, and a policy without pods raises no alert.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaleoperatordown
  - alert: UnstaleDryRunLeftOn
    expr: max by (namespace, policy) (unstale_condition{type="Ready", reason="DryRun"}) == 1
    for: 24h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} has been a dry run for a day."
      description: Nothing is being deleted. Remove spec.dryRun once status.rules looks right.
      runbook_url: https://github.com/unstale/unstale/blob/main/docs/alerts.md#unstaledryrunlefton
