# Prometheus rules for Ullage. They expect its scrape job to be called ullage, or NAMESPACE/ullage as a PodMonitor's is.
groups:
  - name: ullage
    rules:
      - alert: UllageAgentDown
        expr: up{job=~"(.+/)?ullage", container!="extender"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Batch on {{ $labels.instance }} keeps its last limits, and nothing takes a loan back.
      - alert: UllageKeepsFailing
        expr: increase(ullage_events_total{kind="failed"}[10m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot do something. 'ullage events' says what.
      - alert: UllageGuardSlow
        expr: histogram_quantile(0.9, rate(ullage_guard_reaction_seconds_bucket[15m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Taking back {{ $labels.resource }} on {{ $labels.instance }} takes over 200 ms.
      - alert: UllageLastingPressure
        expr: ullage_pressure == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.strategy }} pressure on {{ $labels.instance }} has outlasted what evicting batch can do.
      - alert: UllageEvictsOften
        expr: increase(ullage_events_total{kind="evicted"}[1h]) > 10
        labels: {severity: info}
        annotations:
          summary: Batch on {{ $labels.instance }} is promised more than it can keep. Raise the advisor's margins.
      - alert: UllageLeftPaused
        expr: ullage_paused == 1
        for: 12h
        labels: {severity: info}
        annotations:
          summary: Batch on {{ $labels.instance }} waits for 'ullage resume'.
      # The second half catches a named job's failure that came just before a restart of the agent.
      - alert: UllageJobFailed
        expr: increase(ullage_jobs_ended_total{state=~"failed|evicted"}[1h]) > 0 or ullage_job_last_failed == 1
        labels: {severity: warning}
        annotations:
          summary: A job on {{ $labels.instance }} did not finish. 'ullage jobs --all' says why.
      - alert: UllageJobStarves
        expr: ullage_job_longest_wait_seconds > 12 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job on {{ $labels.instance }} has waited for over 12 hours. 'ullage jobs' says why.
      # This suits nightly jobs. Copy it with a name and a longer time for one that runs less often.
      - alert: UllageJobOverdue
        expr: time() - ullage_job_last_success_timestamp_seconds > 26 * 3600 and ullage_job_recurs == 1
        labels: {severity: warning}
        annotations:
          summary: The job {{ $labels.name }} on {{ $labels.instance }} has not succeeded for over 26 hours.
