# For `promtool test rules`. An empty list means that all is quiet.
rule_files: [../../deploy/alerts.yml]

tests:
  - name: one server that answers is enough, and one lost scrape is no alert
    interval: 1m
    input_series:
      - {series: 'up{job="fcc", instance="a"}', values: 0x9}
      - {series: 'up{job="fcc", instance="b"}', values: 1 1 1 0 1 0 0 0}
    alert_rule_test:
      - {alertname: FccUnreachable, eval_time: 2m, exp_alerts: []}
      - {alertname: FccUnreachable, eval_time: 3m, exp_alerts: []}
      - alertname: FccUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "/metrics does not answer, so `fcc serve` or PostgreSQL is down."}

  - name: a tick is overdue a minute after its own interval
    interval: 1m
    input_series:
      - {series: 'fcc_tick_age_seconds{tick="outbox"}', values: 61 62 1}
      - {series: 'fcc_tick_interval_seconds{tick="outbox"}', values: 1x2}
      - {series: 'fcc_tick_age_seconds{tick="alerts"}', values: 70x2}
      - {series: 'fcc_tick_interval_seconds{tick="alerts"}', values: 10x2}
    alert_rule_test:
      - {alertname: FccTickOverdue, eval_time: 0m, exp_alerts: []}
      - alertname: FccTickOverdue
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, tick: outbox}
            exp_annotations: {summary: "The outbox tick is over a minute overdue."}
      - {alertname: FccTickOverdue, eval_time: 2m, exp_alerts: []}

  - name: a waiting command is one alert, however many servers tell of it
    interval: 1m
    input_series:
      - {series: 'fcc_oldest_command_age_seconds{instance="a"}', values: 0 60 120 180 0}
      - {series: 'fcc_oldest_command_age_seconds{instance="b"}', values: 0 60 120 180 0}
    alert_rule_test:
      - {alertname: FccCommandWaiting, eval_time: 2m, exp_alerts: []}
      - alertname: FccCommandWaiting
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A command has waited 3m 0s for the ACS."}
      - {alertname: FccCommandWaiting, eval_time: 4m, exp_alerts: []}

  - name: an ACS must stay down for a minute
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="acs_down"}', values: 0 1 1 0}
    alert_rule_test:
      - {alertname: FccAcsDown, eval_time: 1m, exp_alerts: []}
      - alertname: FccAcsDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "ACSs that campaigns need and cannot use: 1."}
      - {alertname: FccAcsDown, eval_time: 3m, exp_alerts: []}

  - name: an idle window fires at once
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="idle_window"}', values: 0 2}
    alert_rule_test:
      - {alertname: FccWindowIdle, eval_time: 0m, exp_alerts: []}
      - alertname: FccWindowIdle
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Campaigns that are not measuring in their open window: 2."}

  - name: coverage must stay low for five minutes
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="low_coverage"}', values: 0 1x5 0}
    alert_rule_test:
      - {alertname: FccCoverageLow, eval_time: 5m, exp_alerts: []}
      - alertname: FccCoverageLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Campaigns that are losing slots of their open window: 1."}
      - {alertname: FccCoverageLow, eval_time: 7m, exp_alerts: []}

  - name: a failed activation fires at once
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="activation_failed"}', values: 0 1}
    alert_rule_test:
      - {alertname: FccActivationFailed, eval_time: 0m, exp_alerts: []}
      - alertname: FccActivationFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Campaigns that have not measured since an activation failed: 1."}

  - name: a missed window fires at once, and no other problem counts as one
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="window_missed"}', values: 0 1}
      - {series: 'fcc_problems{kind="failures"}', values: 5 5}
    alert_rule_test:
      - {alertname: FccWindowMissed, eval_time: 0m, exp_alerts: []}
      - alertname: FccWindowMissed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Windows found missed in the last day: 1."}

  - name: a failure that a retry mends is no alert
    interval: 1m
    input_series:
      - {series: 'fcc_failures', values: 1 1 0 3x5}
    alert_rule_test:
      - {alertname: FccFailures, eval_time: 1m, exp_alerts: []}
      - {alertname: FccFailures, eval_time: 7m, exp_alerts: []}
      - alertname: FccFailures
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Transitions or commands that keep failing: 3."}

  - name: only the last hour's dead letters count, also after a replay
    interval: 1m
    input_series:
      - {series: 'fcc_dead_letters', values: 9 9 4 6x70}
    alert_rule_test:
      - {alertname: FccDeadLetters, eval_time: 1m, exp_alerts: []}
      - {alertname: FccDeadLetters, eval_time: 2m, exp_alerts: []}
      - alertname: FccDeadLetters
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Reports of the last hour that could not be used: 2."}
      - {alertname: FccDeadLetters, eval_time: 65m, exp_alerts: []}

  - name: alerts must stay undelivered for five minutes
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="alerts_waiting"}', values: 0 1x5}
    alert_rule_test:
      - {alertname: FccAlertsWaiting, eval_time: 5m, exp_alerts: []}
      - alertname: FccAlertsWaiting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Alerts are not reaching one of their destinations."}

  - name: redis_down fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="redis_down"}', values: 1 0}
    alert_rule_test:
      - alertname: FccRedisDown
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Redis is unreachable, so no tick runs and no command leaves."}
      - {alertname: FccRedisDown, eval_time: 1m, exp_alerts: []}

  - name: clock_jumped fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="clock_jumped"}', values: 1 0}
    alert_rule_test:
      - alertname: FccClockJumped
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Campaigns that a wrong clock has moved past their windows: 1."}
      - {alertname: FccClockJumped, eval_time: 1m, exp_alerts: []}

  - name: upcoming_window fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="upcoming_window"}', values: 1 0}
    alert_rule_test:
      - alertname: FccWindowUpcoming
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Campaigns that will not measure in a window of the next three days: 1."}
      - {alertname: FccWindowUpcoming, eval_time: 1m, exp_alerts: []}

  - name: silent_boxes fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="silent_boxes"}', values: 1 0}
    alert_rule_test:
      - alertname: FccBoxesSilent
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Campaigns that measure within three days, and have a silent test box: 1."}
      - {alertname: FccBoxesSilent, eval_time: 1m, exp_alerts: []}

  - name: events_waiting fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="events_waiting"}', values: 1 0}
    alert_rule_test:
      - alertname: FccEventsWaiting
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Events are not reaching FCC_EVENTS_URL."}
      - {alertname: FccEventsWaiting, eval_time: 1m, exp_alerts: []}

  - name: campaign_locked fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="campaign_locked"}', values: 1 0}
    alert_rule_test:
      - alertname: FccCampaignLocked
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Another database session holds a campaign's row, so that it cannot move."}
      - {alertname: FccCampaignLocked, eval_time: 1m, exp_alerts: []}

  - name: silent_locations fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="silent_locations"}', values: 1 0}
    alert_rule_test:
      - alertname: FccLocationsSilent
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Campaigns with locations that are not being measured: 1."}
      - {alertname: FccLocationsSilent, eval_time: 1m, exp_alerts: []}

  - name: bad_outlook fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="bad_outlook"}', values: 1 0}
    alert_rule_test:
      - alertname: FccOutlookBad
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Campaigns whose quarter is at risk or failing: 1."}
      - {alertname: FccOutlookBad, eval_time: 1m, exp_alerts: []}

  - name: filing_due fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="filing_due"}', values: 1 0}
    alert_rule_test:
      - alertname: FccFilingDue
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Quarters to be certified within seven days: 1."}
      - {alertname: FccFilingDue, eval_time: 1m, exp_alerts: []}

  - name: filing_overdue fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="filing_overdue"}', values: 1 0}
    alert_rule_test:
      - alertname: FccFilingOverdue
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Owed quarters whose deadline has passed: 1."}
      - {alertname: FccFilingOverdue, eval_time: 1m, exp_alerts: []}

  - name: quarter_untested fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="quarter_untested"}', values: 1 0}
    alert_rule_test:
      - alertname: FccQuarterUntested
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Owed quarters that have no week of tests: 1."}
      - {alertname: FccQuarterUntested, eval_time: 1m, exp_alerts: []}

  - name: filing_changed fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="filing_changed"}', values: 1 0}
    alert_rule_test:
      - alertname: FccFilingChanged
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Certified filings from which the data now differs: 1."}
      - {alertname: FccFilingChanged, eval_time: 1m, exp_alerts: []}

  - name: disk_low fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="disk_low"}', values: 1 0}
    alert_rule_test:
      - alertname: FccDiskLow
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The data's disk is nearly full."}
      - {alertname: FccDiskLow, eval_time: 1m, exp_alerts: []}

  - name: backup_failed fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="backup_failed"}', values: 1 0}
    alert_rule_test:
      - alertname: FccBackupFailed
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The automatic backup fails."}
      - {alertname: FccBackupFailed, eval_time: 1m, exp_alerts: []}

  - name: backup_missing fires while it lasts
    interval: 1m
    input_series:
      - {series: 'fcc_problems{kind="backup_missing"}', values: 1 0}
    alert_rule_test:
      - alertname: FccBackupMissing
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A test evening has had no backup for a day."}
      - {alertname: FccBackupMissing, eval_time: 1m, exp_alerts: []}
