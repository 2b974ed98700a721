# Prometheus rules, for a scrape job named fcc. docs/howto/mend-a-problem.md says what to do about each alert.
groups:
  - name: fcc-workers
    rules:
      # Without metrics every other alert falls silent.
      - alert: FccUnreachable
        expr: absent(up{job="fcc"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: /metrics does not answer, so `fcc serve` or PostgreSQL is down.

      # Every `fcc serve` gives the same figures, and `max` makes one alert of them.
      - alert: FccTickOverdue
        expr: max by (job, tick) (fcc_tick_age_seconds - fcc_tick_interval_seconds) > 60
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.tick }} tick is over a minute overdue.

      - alert: FccCommandWaiting
        expr: max by (job) (fcc_oldest_command_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A command has waited {{ $value | humanizeDuration }} for the ACS.

      - alert: FccAcsDown
        expr: max by (job) (fcc_problems{kind="acs_down"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "ACSs that campaigns need and cannot use: {{ $value }}."

      - alert: FccWindowIdle
        expr: max by (job) (fcc_problems{kind="idle_window"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Campaigns that are not measuring in their open window: {{ $value }}."

      # Judged for each campaign, because in the sum of all slots a large one would hide a small one.
      - alert: FccCoverageLow
        expr: max by (job) (fcc_problems{kind="low_coverage"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Campaigns that are losing slots of their open window: {{ $value }}."

      - alert: FccActivationFailed
        expr: max by (job) (fcc_problems{kind="activation_failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Campaigns that have not measured since an activation failed: {{ $value }}."

      - alert: FccWindowMissed
        expr: max by (job) (fcc_problems{kind="window_missed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Windows found missed in the last day: {{ $value }}."

      # A failure that its first retries mend is nobody's business.
      - alert: FccFailures
        expr: max by (job) (fcc_failures) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Transitions or commands that keep failing: {{ $value }}."

      # Only new dead letters count, so that old ones that nobody has dismissed hide no further one.
      - alert: FccDeadLetters
        expr: max by (job) (fcc_dead_letters - min_over_time(fcc_dead_letters[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Reports of the last hour that could not be used: {{ $value }}."

      - alert: FccAlertsWaiting
        expr: max by (job) (fcc_problems{kind="alerts_waiting"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Alerts are not reaching one of their destinations.

      - alert: FccRedisDown
        expr: max by (job) (fcc_problems{kind="redis_down"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Redis is unreachable, so no tick runs and no command leaves."

      - alert: FccClockJumped
        expr: max by (job) (fcc_problems{kind="clock_jumped"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Campaigns that a wrong clock has moved past their windows: {{ $value }}."

      - alert: FccWindowUpcoming
        expr: max by (job) (fcc_problems{kind="upcoming_window"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Campaigns that will not measure in a window of the next three days: {{ $value }}."

      - alert: FccBoxesSilent
        expr: max by (job) (fcc_problems{kind="silent_boxes"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Campaigns that measure within three days, and have a silent test box: {{ $value }}."

      - alert: FccEventsWaiting
        expr: max by (job) (fcc_problems{kind="events_waiting"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events are not reaching FCC_EVENTS_URL."

      - alert: FccCampaignLocked
        expr: max by (job) (fcc_problems{kind="campaign_locked"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Another database session holds a campaign's row, so that it cannot move."

      - alert: FccLocationsSilent
        expr: max by (job) (fcc_problems{kind="silent_locations"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Campaigns with locations that are not being measured: {{ $value }}."

      - alert: FccOutlookBad
        expr: max by (job) (fcc_problems{kind="bad_outlook"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Campaigns whose quarter is at risk or failing: {{ $value }}."

      - alert: FccFilingDue
        expr: max by (job) (fcc_problems{kind="filing_due"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Quarters to be certified within seven days: {{ $value }}."

      - alert: FccFilingOverdue
        expr: max by (job) (fcc_problems{kind="filing_overdue"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Owed quarters whose deadline has passed: {{ $value }}."

      - alert: FccQuarterUntested
        expr: max by (job) (fcc_problems{kind="quarter_untested"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Owed quarters that have no week of tests: {{ $value }}."

      - alert: FccFilingChanged
        expr: max by (job) (fcc_problems{kind="filing_changed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Certified filings from which the data now differs: {{ $value }}."

      - alert: FccDiskLow
        expr: max by (job) (fcc_problems{kind="disk_low"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "The data's disk is nearly full."

      - alert: FccBackupFailed
        expr: max by (job) (fcc_problems{kind="backup_failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "The automatic backup fails."

      - alert: FccBackupMissing
        expr: max by (job) (fcc_problems{kind="backup_missing"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "A test evening has had no backup for a day."
