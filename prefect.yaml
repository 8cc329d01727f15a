# The jobs in flows/, for a process work pool. `prefect-digest up` needs none of this.
#   prefect work-pool create digest --type process
#   prefect deploy --all
#   prefect worker start --pool digest
deployments:
  - name: tech-news
    entrypoint: prefect_digest.flows.brief.brief
    parameters: {file: flows/tech-news.yaml}
    schedules: [{cron: "7 8 * * 1-5", timezone: Europe/London}]
    tags: ["job:tech-news"]
    work_pool: {name: digest}

  - name: tech-news-zh
    entrypoint: prefect_digest.flows.brief.brief
    parameters: {file: flows/tech-news-zh.yaml}
    schedules: [{cron: "7 8 * * 1-5", timezone: Asia/Shanghai}]
    tags: ["job:tech-news-zh"]
    work_pool: {name: digest}

  - name: daily-sales
    entrypoint: prefect_digest.flows.pipeline.pipeline
    parameters: {file: flows/daily-sales.yaml}
    schedules: [{cron: "7 7 * * *", timezone: Europe/London}]
    tags: ["job:daily-sales"]
    work_pool: {name: digest}

  - name: user-sync
    entrypoint: prefect_digest.flows.pipeline.pipeline
    parameters: {file: flows/user-sync.yaml}
    schedules: [{cron: "17 6 * * 1-5", timezone: Europe/London}]
    tags: ["job:user-sync"]
    work_pool: {name: digest}

  - name: service-monitor
    entrypoint: prefect_digest.flows.pipeline.pipeline
    parameters: {file: flows/service-monitor.yaml}
    schedules: [{cron: "*/5 * * * *", timezone: Europe/London}]
    tags: ["job:service-monitor"]
    work_pool: {name: digest}

  # Resumes killed runs, retries what a channel still lacks, and asks whether an unknown send arrived.
  - name: digest
    entrypoint: prefect_digest.flows.follow_up.follow_up
    work_pool: {name: digest}
