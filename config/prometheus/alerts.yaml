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
    expr: max by (namespace, policy, reason) (unstale_condition{type="Degraded", reason!~"DeadLetters|Suspended"}) == 1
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
