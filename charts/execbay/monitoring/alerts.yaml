groups:
  - name: execbay
    rules:
      - alert: ExecbayOperatorAbsent
        expr: absent(execbay_reconcile_errors_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No operator is scraped. Commands still run, but no workspace starts or stops.
      - alert: ExecbayServerErrors
        expr: sum(rate(execbay_request_seconds_count{status="5xx"}[5m])) / sum(rate(execbay_request_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of API calls fail. execbay_refusals_total has their codes.
      - alert: ExecbayReconcileErrors
        expr: sum by (queue) (rate(execbay_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The operator's passes over {{ $labels.queue }} keep failing. Its log has the cause.
      - alert: ExecbayWorkspaceStalled
        expr: execbay_workspace_stalled == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The workspace {{ $labels.workspace_namespace }}/{{ $labels.workspace }} needs a person.
      - alert: ExecbaySlowStarts
        expr: histogram_quantile(0.9, sum by (le) (rate(execbay_start_seconds_bucket[30m]))) > 120
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One start in ten takes over two minutes.
      - alert: ExecbaySnapshotStoreFails
        expr: sum(increase(execbay_snapshots_total{result=~"StoreFull|StoreFailed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The snapshot store is full, or can't be reached. The snapshot worker's log has the cause.
