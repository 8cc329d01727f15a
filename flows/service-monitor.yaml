# Reads a service's log from where it left off. One alert when errors start, one when they stop.
# Try it three times: prefect-digest run flows/service-monitor.yaml
name: service-monitor
kind: pipeline
timezone: Europe/London
schedule: {cron: "*/5 * * * *"}
plugins: samples.py
approval: never
send_when: log.errors >= 3

steps:
  # Writes the log. Delete it, here and in `needs`, once the path is yours.
  - {id: sample, tool: sample_log}

  - id: log
    tool: scan_log
    needs: [sample]
    with: {path: sample-data/service.log}

  - id: errors
    title: Errors since the last check
    tool: sql
    needs: [log]
    with:
      query: |
        select regexp_replace(line, '^\S+ ', '') as message, count(*) as times
        from log group by 1 order by 2 desc

# Alerts are files until you say where to send them. The owner hears if the monitor itself fails.
# deliver:
#   - {type: slack, url: "${SLACK_WEBHOOK_URL}"}
# owner:
#   - {type: slack, url: "${SLACK_OPS_WEBHOOK_URL}"}
