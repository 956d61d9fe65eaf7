---
groups:
  - name: magnum-cluster-api-fix
    rules:
      - alert: MagnumDeletionBlocked
        expr: >-
          magnum_cluster_api_fix_stuck_operation_age_seconds{operation="delete", actor="operator"}
          > 30 * 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The deletion in cluster {{ $labels.cluster_name }} is blocked: {{ $labels.cause }}"
          description: >-
            It was requested {{ $value | humanizeDuration }} ago. Run
            "magnum-cluster-api-fix explain {{ $labels.cluster }}".

      - alert: MagnumOperationBlocked
        expr: >-
          magnum_cluster_api_fix_stuck_operation_age_seconds{operation!="delete", actor="operator"}
          > 30 * 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.operation }} in cluster {{ $labels.cluster_name }} is blocked: {{ $labels.cause }}"
          description: >-
            It began {{ $value | humanizeDuration }} ago. Run
            "magnum-cluster-api-fix explain {{ $labels.cluster }}".

      # The tenant has been told, so this one pages nobody.
      - alert: MagnumOperationWaitsForTenant
        expr: >-
          magnum_cluster_api_fix_stuck_operation_age_seconds{actor="tenant"}
          > 6 * 3600
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The {{ $labels.operation }} in cluster {{ $labels.cluster_name }} waits for its tenant: {{ $labels.cause }}"
          description: >-
            It began {{ $value | humanizeDuration }} ago, in project
            {{ $labels.project }}. The status reason of cluster
            {{ $labels.cluster }} or its node group gives the next step.

      - alert: MagnumClusterUnhealthy
        expr: >-
          magnum_cluster_api_fix_unhealthy_cluster_age_seconds{actor="operator"}
          > 30 * 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Cluster {{ $labels.cluster_name }} is unhealthy: {{ $labels.cause }}"
          description: >-
            That began {{ $value | humanizeDuration }} ago. Run
            "magnum-cluster-api-fix explain {{ $labels.cluster }}".

      # A tenant can give any server such a name, so a name alone pages nobody.
      - alert: MagnumServerLost
        expr: magnum_cluster_api_fix_lost_servers{evidence!="name"} > 0
        # Longer than the time between two reads.
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Cluster {{ $labels.cluster_name }} has lost track of servers: {{ $value }}"
          description: >-
            They still count against project {{ $labels.project }}. Run
            "magnum-cluster-api-fix leftovers {{ $labels.cluster }}".

      # By cause, as one deleted flavor or one outage can touch every cluster.
      - alert: MagnumIdleClustersInTrouble
        expr: >-
          count by (cause) (magnum_cluster_api_fix_idle_cluster_trouble{actor="operator"})
        # Two readings, which are 15 minutes apart, have to agree.
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "Idle clusters have the cause {{ $labels.cause }}: {{ $value }}"
          description: >-
            Their next resize or healing would hang, or could not be checked. Run
            "magnum-cluster-api-fix check --clusters".

      # Nothing has told these tenants, so somebody has to.
      - alert: MagnumIdleClustersNeedTenant
        expr: >-
          count by (cause, project) (magnum_cluster_api_fix_idle_cluster_trouble{actor="tenant"})
        for: 20m
        labels:
          severity: info
        annotations:
          summary: "Idle clusters of project {{ $labels.project }} have the cause {{ $labels.cause }}"
          description: >-
            Give the tenant the next step from
            "magnum-cluster-api-fix check --clusters".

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
