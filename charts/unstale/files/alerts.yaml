# Alerts for unstale. They expect each target to carry the labels namespace, policy and component, as the chart's
# PodMonitor gives them. docs/monitoring.md shows how to set them without it.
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
  - alert: UnstaleNotStreaming
    expr: max by (namespace, policy) (unstale_condition{type="Ready", component!="retry-worker"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No syncer of {{ $labels.namespace }}/{{ $labels.policy }} follows the binlog.
      description: Keys are going stale. The policy's Ready condition has the cause and the fix.
  - alert: UnstaleNotFresh
    expr: |
      max by (namespace, policy) (unstale_condition{type="Fresh"}) == 0
      and on (namespace, policy) unstale_condition{type="Ready", reason="Streaming", component!="retry-worker"} == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Keys of {{ $labels.namespace }}/{{ $labels.policy }} may be stale for longer than spec.maxStaleness.
      description: The policy's Fresh condition names the rule and the cause.
  - alert: UnstaleLagging
    expr: max by (namespace, policy) (unstale_lag_seconds) > 30
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Changes of {{ $labels.namespace }}/{{ $labels.policy }} wait for {{ $value | humanizeDuration }}.
      description: Their keys are stale meanwhile. Look for a Redis master that is away, a bulk write, or a low maxDeletesPerSecond.
  - alert: UnstaleDeadLetters
    expr: max by (namespace, policy) (unstale_failed_deletes{state="dead_lettered"}) > 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Redis keeps refusing {{ $value }} keys of {{ $labels.namespace }}/{{ $labels.policy }}.
      description: They stay stale until a person acts. See why with unstale dead-letters list.
  - alert: UnstaleDegraded
    expr: max by (namespace, policy, reason) (unstale_condition{type="Degraded", reason!~"DeadLetters|Suspended"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} is degraded: {{ $labels.reason }}."
      description: Some keys may be stale or are at risk. The policy's Degraded condition has the cause and the fix.
  - alert: UnstaleRetriesStuck
    expr: |
      max by (namespace, policy) (unstale_failed_deletes{state="retrying"}) > 0
      unless on (namespace, policy) rate(unstale_retry_attempts_total[10m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Refused keys of {{ $labels.namespace }}/{{ $labels.policy }} are not being retried.
      description: Check that a retry worker runs and reaches the queue, and that retry.maxBackoff is under 20 minutes.
  - alert: UnstaleRuleFindsNothing
    expr: |
      sum by (namespace, policy, rule) (increase(unstale_deletes_total{pass="first"}[6h])) >= 1000
      unless on (namespace, policy, rule) increase(unstale_keys_found_total{pass="first"}[6h]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Rule {{ $labels.rule }} of {{ $labels.namespace }}/{{ $labels.policy }} is busy and finds no keys.
      description: The application may spell its keys differently. Compare a real key with what unstale explain prints.
  - alert: UnstaleUpgradeHalted
    expr: max(unstale_operator_upgrade_halted) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An upgrade of the workers has stopped halfway.
      description: A policy that it rolled is not Ready. Find it with kubectl get ccp -A.
  - alert: UnstaleDryRunLeftOn
    expr: max by (namespace, policy) (unstale_condition{type="Ready", reason="DryRun"}) == 1
    for: 24h
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.policy }} has been a dry run for a day."
      description: Nothing is being deleted. Remove spec.dryRun once status.rules looks right.
