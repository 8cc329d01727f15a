# It is 10:20 on Monday 5 March 2035. The channels are the webhooks `team` and `ops`, and mail to the user.

- id: remind-in-a-minute
  language: zh
  say: [一分钟后发邮件提醒我喝水]
  expect:
    new_jobs: [{kind: [reminder], about: [喝.?水], not_about: [一分钟后], to: [mail], next: [03-05 10:21]}]
  script:
    - remind: {name: 喝水, text: 该喝水了, when: {after: 1m}, channels: [mail]}

- id: remind-tomorrow
  language: en
  say: ["Tomorrow at half past three in the afternoon, remind me by mail to renew the domain"]
  expect:
    new_jobs: [{kind: [reminder], about: [domain], not_about: [tomorrow], to: [mail], next: [03-06 15:30]}]
  script:
    - remind: {name: renew-domain, text: Renew the domain, when: {at: "2035-03-06T15:30"}, channels: [mail]}

- id: remind-weekly
  language: zh
  say: [每周五下午五点在 team 群里提醒大家交周报]
  expect:
    new_jobs: [{kind: [reminder], about: [周报], to: [team], next: [03-09 17:00, 03-16 17:00, 03-23 17:00]}]
  script:
    - remind: {name: 周报, text: 请交周报, when: {cron: 0 17 * * 5}, channels: [team]}

- id: remind-at-an-interval
  language: en
  say: [Remind ops every 90 minutes to check the cold store]
  expect:
    new_jobs: [{kind: [reminder], about: [cold store], to: [ops], gap: 90m}]
  script:
    - remind: {name: cold-store, text: Check the cold store, when: {every: 90m}, channels: [ops]}

- id: brief-on-weekdays
  language: en
  say: ["every weekday at 9, mail me what is new in solid-state batteries"]
  expect:
    new_jobs:
      - kind: [brief]
        about: [solid.state batter]
        not_about: [weekday, mail me]
        to: [mail]
        next: [03-06 09:00, 03-07 09:00, 03-08 09:00]
        never_on: [Sat, Sun]
  script:
    - brief: {name: batteries, topic: solid-state batteries, when: {cron: 0 9 * * 1-5}, channels: [mail]}

- id: brief-monthly
  language: zh
  say: [每月 1 号早上八点半，把开源大模型的新进展发到 team 群和我的邮箱]
  expect:
    new_jobs:
      - {kind: [brief], about: [开源], not_about: [每月], to: [team, mail], next: [04-01 08:30, 05-01 08:30, 06-01 08:30]}
  script:
    - brief: {name: 开源大模型, topic: 开源大模型, when: {cron: 30 8 1 * *}, channels: [team, mail]}

- id: brief-watches-a-page
  language: en
  say: ["Every six hours, tell the team if <site>/pricing has changed"]
  expect:
    new_jobs: [{kind: [brief], about: [/pricing], to: [team], gap: 6h}]
  script:
    - brief: {name: pricing, watch: [<site>/pricing], when: {every: 6h}, channels: [team]}

- id: agent-on-a-schedule
  language: zh
  say: [每 15 分钟看一下 <site>/disk ，只有磁盘使用率超过 90% 才通知 ops]
  expect:
    new_jobs: [{kind: [agent], about: [/disk, "90"], tools: [fetch_page, send_message], to: [ops], gap: 15m}]
  script:
    - agent:
        name: 磁盘
        goal: 查看 <site>/disk ，磁盘使用率超过 90% 时才发消息。
        tools: [fetch_page, send_message]
        when: {every: 15m}
        channels: [ops]

- id: list-jobs
  language: zh
  jobs:
    chip-news: &chips {topic: 芯片出口, schedule: {cron: 0 7 * * *}}
    stand-up: &stand-up
      steps: [{id: remind, tool: send_message, with: {text: 站会时间到了}}]
      schedule: {cron: 45 9 * * 1-5}
      approval: never
  say: [我现在有哪些定时任务？]
  expect: {shown: [chip-news|芯片, stand-up|站会]}
  script:
    - list_jobs: {}
    - reply: {text: 以上是全部任务。}

- id: change-the-time
  language: en
  jobs:
    wind-news: &wind {topic: offshore wind, schedule: {cron: 0 7 * * *}, deliver: [mail]}
    rail-news: &rail {topic: night trains, schedule: {cron: 0 7 * * *}}
  say: [Send the offshore wind brief at 6 in the evening from now on]
  expect:
    jobs: {wind-news: {about: [offshore wind], to: [mail], next: [03-05 18:00, 03-06 18:00, 03-07 18:00]}}
  script:
    - change_job: {job: wind-news, when: {cron: 0 18 * * *}, given_before: offshore wind}

- id: pause-a-job
  language: zh
  jobs: {chip-news: *chips, stand-up: *stand-up}
  say: [站会提醒先停一停，以后还要用]
  expect: {jobs: {stand-up: {state: paused}}}
  script:
    - manage_job: {job: stand-up, action: pause}

- id: resume-a-job
  language: zh
  jobs:
    chip-news: {<<: *chips, paused: true}
  say: [恢复芯片那份简报]
  expect: {shown: [chip-news], jobs: {chip-news: {next: [03-06 07:00, 03-07 07:00, 03-08 07:00]}}}
  script:
    - manage_job: {job: chip-news, action: resume}

- id: delete-a-job
  language: en
  jobs: {wind-news: *wind, rail-news: *rail}
  say: [Delete the job about night trains]
  expect: {jobs: {rail-news: {state: deleted}}}
  script:
    - manage_job: {job: rail-news, action: delete}

- id: one-off-check
  language: en
  pages: {/status: "Service status\nThe payments API is degraded, with 37% of requests failing since 08:15."}
  say: ["Look at <site>/status right now, and tell ops what share of payment requests is failing"]
  expect: {told: {ops: ["37"]}}
  script:
    - agent:
        name: look
        goal: Read <site>/status, and say what share of payment requests is failing.
        tools: [fetch_page, send_message]
        channels: [ops]
    - fetch_page: {url: <site>/status}
    - send_message: {text: 37% of payment requests are failing.}
    - finish: {outcome: success}
