---
groups:
  - name: magnum-cluster-api-fix
    rules:
      - alert: MagnumDeletionBlocked
        expr: >-
          max by (cause, kind) (
            magnum_cluster_api_fix_oldest_deletion_age_seconds{cause!~"in-progress|draining"}
          ) > 30 * 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The deletion of a Magnum {{ $labels.kind }} is blocked: {{ $labels.cause }}"
          description: >-
            The oldest was requested {{ $value | humanizeDuration }} ago. Run
            "magnum-cluster-api-fix list", then "explain".

      - alert: MagnumDeletionSlow
        expr: >-
          max by (cause, kind) (
            magnum_cluster_api_fix_oldest_deletion_age_seconds{cause=~"in-progress|draining"}
          ) > 6 * 3600
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The deletion of a Magnum {{ $labels.kind }} is slow, with no known blocker"
          description: >-
            The oldest was requested {{ $value | humanizeDuration }} ago. Run
            "magnum-cluster-api-fix list", then "explain".

      - alert: MagnumDeletionWatchFailing
        expr: increase(magnum_cluster_api_fix_errors_total[10m]) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: magnum-cluster-api-fix watch keeps meeting errors
          description: Its log names the cluster or the service.

      - alert: MagnumDeletionWatchStale
        expr: time() - magnum_cluster_api_fix_last_round_timestamp_seconds > 15 * 60
        # The timestamp is 0 until the first round ends.
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: magnum-cluster-api-fix watch is not finishing its rounds
          description: >-
            Its metrics are out of date. Read its log, and run
            "magnum-cluster-api-fix check".

      - alert: MagnumDeletionWatchAbsent
        expr: absent(magnum_cluster_api_fix_last_round_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: magnum-cluster-api-fix watch is down or not scraped
          description: No alert about deletions can fire.
