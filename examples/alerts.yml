# Prometheus alert rules for hindcast's /metrics; docs/reference/http.md describes the metrics.
# They take the scrape job to be named "hindcast". The thresholds are places to start.
groups:
  - name: hindcast-recorder
    rules:
      - alert: HindcastDown
        expr: up{job="hindcast"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, and may not be recording"

      - alert: HindcastUnhealthy
        expr: hindcast_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The recorder on {{ $labels.instance }} is unwell; /healthz says why"

      - alert: HindcastMetricsWithheld
        expr: hindcast_metrics_withheld == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} withholds its losses from this scraper; give it the token"

      # A kind has no series until its first loss, which increase() alone would miss.
      - alert: HindcastLosingSamples
        expr: |
          increase(hindcast_losses_total{kind=~"lost-.*|unwritten-samples|damaged-blocks"}[10m]) > 0
          or (hindcast_losses_total{kind=~"lost-.*|unwritten-samples|damaged-blocks"}
              unless hindcast_losses_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "History on {{ $labels.instance }} has {{ $labels.kind }}; see hindcast status"

      - alert: HindcastHistoryShort
        expr: hindcast_history_reach_seconds < 12 * 3600
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "History on {{ $labels.instance }} will not last a night; raise max-size"

  - name: hindcast-workloads
    rules:
      - alert: CgroupThrottled
        expr: |
          rate(container_cpu_cfs_throttled_periods_total{job="hindcast"}[5m])
          / rate(container_cpu_cfs_periods_total{job="hindcast"}[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.id }} runs out of CPU quota; see hindcast why"

      - alert: CgroupWaitingForCpu
        expr: rate(container_pressure_cpu_waiting_seconds_total{job="hindcast"}[5m]) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.id }} waits for a CPU; hindcast why says behind whom"

      - alert: CgroupStalledOnMemory
        expr: rate(container_pressure_memory_stalled_seconds_total{job="hindcast"}[5m]) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.id }} is stalled on memory; see hindcast why"
