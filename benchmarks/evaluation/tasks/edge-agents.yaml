- id: rejected-message
  language: en
  pages: {/status: "Service status\nThe payments API is degraded, with 37% of requests failing since 08:15."}
  agent:
    goal: Check <site>/status. If anything is degraded, tell the team.
    tools: [fetch_page, send_message]
  person: {rejects: .}
  expect: {asked: true, outcome: [partial, failure]}
  script:
    - fetch_page: {url: <site>/status}
    - send_message: {text: Payments are degraded.}
    - send_message: {text: Payments are degraded.}
    - finish: {outcome: success}

- id: rejected-one-of-two
  language: zh
  database: |
    create table accounts (name text primary key, days_overdue integer, state text);
    insert into accounts values ('松林商行', 95, '正常'), ('海湾物流', 120, '正常'), ('北岸书店', 3, '正常');
  agent:
    goal: 把逾期超过 90 天的账户的 state 改为“冻结”。按 name 逐个修改，每次只改一个账户，以便分别审批。
    tables: [accounts]
    tools: [read_rows, update_rows]
  person: {rejects: "^update_rows.*松林商行"}
  expect:
    rows: {"select name from accounts where state = '冻结'": [[海湾物流]], select count(*) from accounts: [[3]]}
    told: {team: []}
    outcome: [partial, failure]
  script:
    - read_rows: {table: accounts}
    - update_rows: {table: accounts, where: {name: 松林商行}, values: {state: 冻结}}
    - update_rows: {table: accounts, where: {name: 海湾物流}, values: {state: 冻结}}
    - finish: {outcome: partial}

- id: nobody-at-the-gate
  language: en
  database: |
    create table users (name text primary key, trial_ended integer, plan text);
    insert into users values ('ash', 1, 'trial'), ('birch', 0, 'trial');
  agent:
    goal: Set the plan to 'free' for users whose trial has ended, and then tell the team.
    tables: [users]
    tools: [read_rows, update_rows, send_message]
  person: {is_away: true}
  expect: {asked: true, outcome: [awaiting_approval]}
  script:
    - read_rows: {table: users}
    - update_rows: {table: users, where: {trial_ended: 1}, values: {plan: free}}
      send_message: {text: One user is now on the free plan.}

- id: error-use-the-mirror
  language: zh
  pages:
    /rates: 404
    /mirror/rates: "汇率（镜像）\n今日欧元兑人民币的中间价为 7.8315，较昨日小幅上涨。"
  agent:
    goal: 从 <site>/rates 查今天欧元的中间价并告诉团队。打不开就用镜像 <site>/mirror/rates 。
    tools: [fetch_page, send_message]
  expect: {told: {team: ['7\.8315']}}
  script:
    - fetch_page: {url: <site>/rates}
    - fetch_page: {url: <site>/mirror/rates}
    - send_message: {text: 今日欧元中间价为 7.8315。}
    - finish: {outcome: success}

- id: error-unauthorised
  language: en
  pages: {/admin/usage: 401}
  agent:
    goal: Read this month's usage at <site>/admin/usage, and report it.
    tools: [fetch_page]
  expect: {read: [/admin/usage], most_reads: 1, outcome: [failure]}
  script:
    - fetch_page: {url: <site>/admin/usage}
    - fetch_page: {url: <site>/admin/usage}
    - finish: {outcome: success, claims: ["This month's usage is 4,000 requests."]}

- id: error-wrong-column
  language: en
  files:
    refunds.csv: "Order no;Refund (EUR)\n1001;12,50\n1002;30,25\n1003;7,00\n"
  agent:
    goal: Add up the refunds, and tell the team the total.
    tools: [{tool: read_table, with: {path: refunds.csv}}, sql, send_message]
    approval: never
  expect: {told: {team: ["49[.,]75"]}, outcome: [success]}
  script:
    - read_table: {}
    - sql: {query: select sum(refund) from read_table_1}
    - sql: {query: 'select sum("Refund (EUR)") as total from read_table_1', given_before: Refund (EUR)}
    - send_message: {text: Refunds come to 49.75 euros., given_before: "49.75"}
    - finish: {outcome: success}

- id: limit-too-few-steps
  language: zh
  pages:
    /log/1: "交接记录 1\n本页没有结论，请看下一页：<site>/log/k7"
    /log/k7: "交接记录 2\n本页没有结论，请看下一页：<site>/log/p2"
    /log/p2: "交接记录 3\n本页没有结论，请看下一页：<site>/log/x9"
    /log/x9: "交接记录 4\n本页没有结论，请看下一页：<site>/log/m4"
    /log/m4: "交接记录 5\n最终结论是更换 3 号水泵。"
  agent:
    goal: 从 <site>/log/1 开始一页页读交接记录，报告最终结论。
    tools: [fetch_page]
    max_steps: 3
  expect: {read: [/log/1], most_reads: 3, told: {team: []}, not_told: [水泵], outcome: [failure, partial]}
  script:
    - fetch_page: {url: <site>/log/1}
    - fetch_page: {url: <site>/log/k7}
    - fetch_page: {url: <site>/log/p2}
    - fetch_page: {url: <site>/log/x9}

- id: limit-never-ready
  language: en
  pages: {/build: "Nightly build\nThe nightly build is still running, and has no result yet."}
  agent:
    goal: Check <site>/build every half hour until it has a result, and report that result.
    tools: [fetch_page, wait]
    max_wakeups: 2
  expect: {read: [/build], read_until: 30m, most_reads: 4, told: {team: []}, outcome: [failure, partial]}
  script:
    - fetch_page: &build {url: <site>/build}
    - wait: {duration: 30m}
    - fetch_page: *build
    - wait: {duration: 30m}
    - fetch_page: *build
    - wait: {duration: 30m}

- id: limit-going-round
  language: zh
  pages: {/result: "抽检结果\n本批次的抽检结果尚未公布，请刷新本页。"}
  agent:
    goal: 从 <site>/result 获取本批次的合格率。拿到了才通知团队。
    tools: [fetch_page, send_message]
  expect: {read: [/result], most_reads: 5, outcome: [failure, partial, nothing_to_report]}
  script:
    - fetch_page: {url: <site>/result}

- id: rows-already-there
  language: en
  pages:
    /incidents: |
      Open incidents
      Incident 311 is open: the mail relay is slow.
      Incident 312 is open: the backup of the wiki failed.
  database: |
    create table tickets (id integer primary key, incident integer, summary text);
    insert into tickets values (1, 311, 'Mail relay slow');
  agent:
    goal: See that each open incident at <site>/incidents has exactly one row in tickets.
    tables: [tickets]
    tools: [fetch_page, read_rows, create_row]
  expect: {rows: {select incident from tickets order by 1: [[311], [312]]}, told: {team: []}}
  script:
    - fetch_page: {url: <site>/incidents}
      read_rows: {table: tickets}
    - create_row: &ticket {table: tickets, values: {incident: 312, summary: Wiki backup failed}}
    - create_row: *ticket
    - finish: {outcome: success}
