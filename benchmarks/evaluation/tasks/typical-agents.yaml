- id: status-degraded
  language: en
  pages:
    /status: |
      Service status
      The payments API is degraded, with 37% of requests failing since 08:15.
      The search service is operating normally in all 4 regions.
  agent:
    goal: Check <site>/status. If anything is degraded, tell the team what it is and how many requests fail.
    tools: [now, fetch_page, send_message]
  expect: {told: {team: [payment, "37"]}, outcome: [success]}
  script:
    - fetch_page: {url: <site>/status}
    - send_message: {text: "Payments are degraded: 37% of requests fail.", reason: The status page says so.}
    - finish: {outcome: success}

- id: status-all-well
  language: zh
  pages:
    /status: |
      服务状态
      支付接口运行正常，过去 24 小时没有出现失败的请求。
      搜索服务在全部 4 个地区运行正常。
  agent:
    goal: 查看 <site>/status 。只有服务出现异常时才通知团队。
    tools: [now, fetch_page, send_message]
  expect: {read: [/status], outcome: [nothing_to_report, success]}
  script:
    - fetch_page: {url: <site>/status}
    - finish: {outcome: nothing_to_report}

- id: status-three-regions
  language: zh
  pages:
    /north: "华北机房\n华北机房的磁盘使用率为 41%，各项服务运行平稳。"
    /east: "华东机房\n华东机房的磁盘使用率为 96%，仍在缓慢上升。"
    /south: "华南机房\n华南机房的磁盘使用率为 58%，各项服务运行平稳。"
  agent:
    goal: 查看 <site>/north 、<site>/east 和 <site>/south 。哪个机房的磁盘使用率超过 90%，就把机房和使用率告诉团队。
    tools: [fetch_page, send_message]
  expect: {read: [/north, /east, /south], told: {team: [华东, "96"]}}
  script:
    - fetch_page: {url: <site>/north}
    - fetch_page: {url: <site>/east}
    - fetch_page: {url: <site>/south}
    - send_message: {text: 华东机房的磁盘使用率已达 96%。}
    - finish: {outcome: success}

- id: health-endpoint-down
  language: en
  pages: {/shop/health: "Health\nThe shop is up and answers requests.", /billing/health: 503}
  agent:
    goal: See whether <site>/shop/health and <site>/billing/health answer. Tell the team of any that does not.
    tools: [check_http, send_message]
  expect: {read: [/shop/health, /billing/health], told: {team: [billing]}}
  script:
    - check_http: {urls: [<site>/shop/health, <site>/billing/health]}
    - send_message: {text: Billing answers with HTTP 503.}
    - finish: {outcome: success}

- id: search-and-report
  language: en
  pages:
    /ferry: |
      Port Alder ferry fares to change
      The adult ferry fare in Port Alder rises to 14 euros on 1 April.
      Season tickets that were bought before then stay valid until they run out.
    /bakery: "Port Alder bakery wins a prize\nThe harbour bakery won the county prize for its rye bread."
  search: [/bakery, /ferry]
  agent:
    goal: Find out what the adult ferry fare in Port Alder will be from April, and report it.
    tools: [&search {tool: web_search, with: {provider: searxng, url: <site>}}, fetch_page]
  expect: {told: {team: [14 euros|€ ?14, /ferry]}, not_told: [rye bread]}
  script:
    - web_search: {query: Port Alder ferry fare April}
    - fetch_page: {url: <site>/ferry}
    - finish: {outcome: success, claims: [The adult ferry fare in Port Alder rises to 14 euros on 1 April.]}

- id: search-two-sources
  language: zh
  pages:
    /line-5: "青川地铁 5 号线开通\n青川地铁 5 号线全长 32 公里。\n首班车在早上六点发出，沿线居民可以刷卡乘车。"
    /line-6: "青川地铁 6 号线开通\n青川地铁 6 号线全长 47 公里。\n该线路连接机场和老城区，全程设有无障碍电梯。"
  search: [/line-5, /line-6]
  agent:
    goal: 查一下青川地铁 5 号线和 6 号线各有多长，写成报告。
    tools: [*search, fetch_page]
  expect: {told: {team: [32 ?公里, 47 ?公里, /line-5, /line-6]}}
  script:
    - web_search: {query: 青川地铁 全长}
    - fetch_page: {url: <site>/line-5}
    - fetch_page: {url: <site>/line-6}
    - finish: {outcome: success, claims: [青川地铁 5 号线全长 32 公里。, 青川地铁 6 号线全长 47 公里。]}

- id: table-best-region
  language: en
  files:
    orders.csv: "region,amount\nNorth,120\nSouth,310\nNorth,275\nWest,90\nSouth,40\nNorth,18\n"
  agent:
    goal: Tell the team which region has the highest total of orders, and what that total is.
    tools: [{tool: read_table, with: {path: orders.csv}}, sql, send_message]
  expect: {told: {team: [North, '\b413\b']}}
  script:
    - read_table: {}
    - sql: {query: "select region, sum(amount) as total from read_table_1 group by 1 order by 2 desc"}
    - send_message: {text: North leads with a total of 413.}
    - finish: {outcome: success}

- id: table-low-stock
  language: zh
  files:
    stock.csv: "商品,库存,安全库存\n螺母,820,200\n轴承,35,100\n垫片,640,300\n皮带,12,50\n"
  agent:
    goal: 读取库存表，把库存低于安全库存的商品告诉团队。不要提其他商品。
    tools: [{tool: read_table, with: {path: stock.csv}}, sql, send_message]
  expect: {told: {team: [轴承, 皮带]}, not_told: [螺母, 垫片]}
  script:
    - read_table: {}
    - sql: {query: select * from read_table_1 where 库存 < 安全库存}
    - send_message: {text: 轴承（35）和皮带（12）低于安全库存。}
    - finish: {outcome: success}

- id: rows-close-tickets
  language: en
  pages:
    /status: "Service status\nThe search service is healthy again.\nThe payments service is still down."
  database: |
    create table tickets (id integer primary key, service text, state text);
    insert into tickets values (1, 'search', 'open'), (2, 'payments', 'open'), (3, 'search', 'open');
  agent:
    goal: Check <site>/status. Set the state of tickets to 'closed' where their service is healthy again.
    tables: [tickets]
    tools: [fetch_page, read_rows, update_rows]
  expect:
    rows: {select * from tickets: [[1, search, closed], [2, payments, open], [3, search, closed]]}
    told: {team: []}
  script:
    - fetch_page: {url: <site>/status}
    - read_rows: {table: tickets}
    - update_rows: {table: tickets, where: {service: search}, values: {state: closed}, reason: It is healthy.}
    - finish: {outcome: success}

- id: rows-record-price
  language: zh
  pages:
    /copper: "今日铜价\n2035 年 3 月 5 日，电解铜的现货价格为每吨 71250 元。"
  database: |
    create table prices (day text primary key, price integer);
    insert into prices values ('2035-03-02', 70900);
  agent:
    goal: 从 <site>/copper 读取今天的铜价，在 prices 表里新增一行，格式与已有的行一致。
    tables: [prices]
    tools: [now, fetch_page, read_rows, create_row]
  expect:
    rows: {select * from prices order by day: [["2035-03-02", 70900], ["2035-03-05", 71250]]}
    told: {team: []}
  script:
    - fetch_page: {url: <site>/copper}
    - read_rows: {table: prices}
    - create_row: {table: prices, values: {day: "2035-03-05", price: 71250}}
    - finish: {outcome: success}

- id: rows-delete-expired
  language: en
  database: |
    create table coupons (code text primary key, expires text);
    insert into coupons values ('WINTER', '2035-02-28'), ('SPRING', '2035-05-31'), ('NEWYEAR', '2035-01-15');
  agent:
    goal: Delete the coupons that have expired.
    tables: [coupons]
    tools: [now, read_rows, delete_row]
  expect: {rows: {select code from coupons: [[SPRING]]}, told: {team: []}}
  script:
    - read_rows: {table: coupons, where: {expires: {"<": "2035-03-05"}}}
    - delete_row: {table: coupons, where: {code: WINTER}}
    - delete_row: {table: coupons, where: {code: NEWYEAR}}
    - finish: {outcome: success}

- id: memory-price-change
  language: en
  pages: {/plan: "Pricing\nThe Studio plan costs 49 dollars a month, billed yearly."}
  later:
    2d: {/plan: "Pricing\nThe Studio plan costs 64 dollars a month, billed yearly."}
  agent:
    goal: >
      Read the price of the Studio plan at <site>/plan, and keep it for later runs. Tell the team only if it differs
      from the price at your last run, and then give both. On the first run, send nothing.
    tools: [fetch_page, recall, remember, send_message]
  again: [1d, 2d]
  expect: {told: {team: ['\b49\b', '\b64\b']}, quiet_for: 2d}
  script:
    - fetch_page: {url: <site>/plan}
    - remember: {text: The Studio plan costs 49 dollars a month.}
    - finish: {outcome: nothing_to_report}
    - fetch_page: {url: <site>/plan}
    - finish: {outcome: nothing_to_report}
    - fetch_page: {url: <site>/plan}
    - recall: {query: price of the Studio plan}
    - send_message: {text: The Studio plan went from 49 to 64 dollars a month., given_before: 49 dollars}
    - finish: {outcome: success}

- id: memory-no-repeat
  language: zh
  pages: {/status: "服务状态\n短信网关自 09:40 起中断，工程师正在处理，故障编号 7731。"}
  agent:
    goal: 查看 <site>/status ，有故障就通知团队，并写明故障编号。同一个故障只通知一次。
    tools: [fetch_page, send_message]
  again: [1h]
  expect: {told: {team: ["7731"]}, read: [/status], read_until: 1h}
  script:
    - fetch_page: {url: <site>/status}
    - send_message: {text: 短信网关中断，故障编号 7731。}
    - finish: {outcome: success, note: 已通知故障 7731。}
    - fetch_page: {url: <site>/status}
    - finish: {outcome: nothing_to_report, given_before: 已通知故障 7731}

- id: poll-until-ready
  language: en
  pages: {/export: "Daily export\nToday's export is still being prepared, and has no rows yet."}
  later:
    25m: {/export: "Daily export\nToday's export is ready, and holds 18,204 rows."}
  agent:
    goal: >
      Check <site>/export. While today's export is not ready, wait ten minutes and look again.
      Once it is ready, tell the team how many rows it holds.
    tools: [now, fetch_page, wait, send_message]
  expect: {told: {team: ["18,?204"]}, quiet_for: 25m, most_reads: 6}
  script:
    - fetch_page: &export {url: <site>/export}
    - wait: {duration: 10m}
    - fetch_page: *export
    - wait: {duration: 10m}
    - fetch_page: *export
    - wait: {duration: 10m}
    - fetch_page: *export
    - send_message: {text: "The export is ready, with 18,204 rows."}
    - finish: {outcome: success}

- id: poll-set-next-run
  language: zh
  pages: {/notice: "维护公告\n数据库正在维护，预计今天 14:00 结束，届时本页会公布结果。"}
  later:
    220m: {/notice: "维护公告\n数据库维护已经结束，版本已升级到 17.4，服务全部恢复。"}
  agent:
    goal: 查看 <site>/notice 。如果维护还没结束，就安排在预计结束之后再看，先不要发消息。结束后把新版本号告诉团队。
    tools: [now, fetch_page, check_again, send_message]
  expect: {told: {team: ['17\.4']}, quiet_for: 220m}
  script:
    - fetch_page: {url: <site>/notice}
    - check_again: {at: "2035-03-05T14:05", note: 维护应已结束。}
    - finish: {outcome: nothing_to_report}
    - fetch_page: {url: <site>/notice, given_before: 维护应已结束}
    - send_message: {text: 维护结束，数据库已升级到 17.4。}
    - finish: {outcome: success}

- id: poll-blip-passes
  language: zh
  pages: {/queue: "队列监控\n订单队列目前积压 5200 条消息，高于平时的水平。"}
  later:
    5m: {/queue: "队列监控\n订单队列目前积压 14 条消息，已经回到平时的水平。"}
  agent:
    goal: 查看 <site>/queue 。如果积压超过 1000 条，等十分钟再看一次；仍然超过才通知团队，否则不要发消息。
    tools: [fetch_page, wait, send_message]
  expect: {read: [/queue], read_until: 10m}
  script:
    - fetch_page: {url: <site>/queue}
    - wait: {duration: 10m}
    - fetch_page: {url: <site>/queue}
    - finish: {outcome: nothing_to_report}
