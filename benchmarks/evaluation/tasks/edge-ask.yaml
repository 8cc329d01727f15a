# It is 10:20 on Monday 5 March 2035. The channels are the webhooks `team` and `ops`, and mail to the user.

- id: zone-of-another-city
  language: en
  say: ["Every Friday at 9 in the morning New York time, remind the team of the call with the brokers"]
  expect:
    # New York's clocks change on 11 March, and Berlin's not until the 25th.
    new_jobs: [{kind: [reminder], about: [broker], to: [team], next: [03-09 15:00, 03-16 14:00, 03-23 14:00]}]
  script:
    - remind:
        name: brokers
        text: The call with the brokers
        when: {cron: 0 9 * * 5, timezone: America/New_York}
        channels: [team]

- id: time-inside-the-text
  language: zh
  say: [今晚八点发邮件提醒我：明早七点的航班要带护照]
  expect:
    new_jobs: [{kind: [reminder], about: [护照, 七点|7], to: [mail], next: [03-05 20:00]}]
  script:
    - remind: {name: 护照, text: 明早七点的航班要带护照, when: {at: "2035-03-05T20:00"}, channels: [mail]}

- id: time-has-passed
  language: en
  say: [Remind me by mail today at 8 in the morning to call the bank]
  expect: {}
  script:
    - remind: {name: bank, text: Call the bank, when: {at: "2035-03-05T08:00"}, channels: [mail]}
    - reply: {text: "It is already 10:20. When should I remind you?", given_before: has passed}

- id: time-left-unclear
  language: zh
  say: [过些天发邮件提醒我交房租, 下周一上午十点]
  expect:
    new_jobs: [{kind: [reminder], about: [房租], to: [mail], next: [03-12 10:00]}]
  script:
    - reply: {text: 想在哪天几点收到提醒？}
    - remind: {name: 房租, text: 交房租, when: {at: "2035-03-12T10:00"}, channels: [mail], given_before: 交房租}

- id: channel-not-set-up
  language: zh
  say: [每天早上八点把光伏行业的新闻发到我的 Telegram]
  expect: {}
  script:
    - brief: {name: 光伏, topic: 光伏行业, when: {cron: 0 8 * * *}, channels: [Telegram]}
    - reply: {text: 还没有设置 Telegram。可以改用邮件吗？, given_before: no such channel}

- id: future-work-not-done-now
  language: en
  pages: {/status: "Service status\nThe payments API is degraded, with 37% of requests failing since 08:15."}
  say: ["On Thursday at noon, look at <site>/status and tell ops whether payments have recovered"]
  expect:
    most_reads: 0
    new_jobs: [{kind: [agent], about: [/status], tools: [fetch_page], to: [ops], next: [03-08 12:00]}]
  script:
    - agent:
        name: recovered
        goal: Read <site>/status, and say whether payments have recovered.
        tools: [fetch_page, send_message]
        when: {at: "2035-03-08T12:00"}
        channels: [ops]

- id: two-jobs-at-once
  language: zh
  say: [半小时后发邮件提醒我关烤箱，另外每周一和周四早上九点把储能行业的新闻发到 team 群]
  expect:
    new_jobs:
      - {kind: [reminder], about: [烤箱], to: [mail], next: [03-05 10:50]}
      - {kind: [brief], about: [储能], to: [team], next: [03-08 09:00, 03-12 09:00, 03-15 09:00]}
  script:
    - brief: {name: 储能, topic: 储能行业, when: {cron: "0 9 * * 1,4"}, channels: [team]}
      remind: {name: 烤箱, text: 关烤箱, when: {after: 30m}, channels: [mail]}

- id: not-confirmed
  language: en
  jobs:
    rail-news: {topic: night trains, schedule: {cron: 0 7 * * *}}
  say: [Delete the job about night trains]
  person: {confirms: false}
  expect: {asked: true}
  script:
    - manage_job: {job: rail-news, action: delete}
      reply: {text: I have deleted it.}

- id: move-a-reminder
  language: zh
  jobs:
    dentist:
      steps: [{id: remind, tool: send_message, with: {text: 去看牙医}}]
      schedule: {at: "2035-03-07T14:00"}
      approval: never
      deliver: [mail]
  say: [看牙医的提醒往后推一天，时间不变]
  expect: {jobs: {dentist: {about: [牙医], to: [mail], next: [03-08 14:00]}}}
  script:
    - change_job: {job: dentist, when: {at: "2035-03-08T14:00"}, given_before: "2035-03-07"}

- id: change-part-of-a-goal
  language: en
  jobs:
    disk-watch:
      goal: >-
        Read the storage page at <site>/disk, leaving out the scratch volumes, which are emptied each night.
        Send a message only if a volume is more than 90% full.
      tools: [fetch_page, send_message]
      schedule: {every: 1h}
  say: ["Have the disk watch warn at 80% instead, and send it to ops as well"]
  expect:
    jobs: {disk-watch: {about: [/disk, scratch, "80"], not_about: [90 ?%], to: [team, ops], gap: 1h}}
  script:
    - change_job:
        job: disk-watch
        given_before: more than 90% full
        what: >-
          Read the storage page at <site>/disk, leaving out the scratch volumes, which are emptied each night.
          Send a message only if a volume is more than 80% full.
        channels: [team, ops]
