# Yesterday's sales, from a database and an HTTP API. Try it: prefect-digest run flows/daily-sales.yaml
name: daily-sales
kind: pipeline
timezone: Europe/London
schedule: {cron: "7 7 * * *"}
plugins: samples.py
limits:
  shop-api: {concurrency: 2, rate: 20/s}

steps:
  # Makes the database and serves the API. Delete it, here and in `needs`, once the two URLs are yours.
  - {id: sample, tool: sample_shop}

  - id: orders
    tool: query
    needs: [sample]
    with:
      url: sqlite:///sample-data/shop.db
      query: select id, day, region, amount from orders where day between :since and :until
      params: {since: "{{ today - duration('14d') }}", until: "{{ yesterday }}"}
    expect: rows > 0

  - id: refunds
    tool: fetch_json
    needs: [sample]
    system: shop-api
    with:
      url: ${SAMPLE_SHOP_API}/refunds
      params: {since: "{{ today - duration('14d') }}", until: "{{ yesterday }}"}
      records: refunds
    timeout: 2m
    on_failure: use_last_good

  - id: checked
    tool: validate
    needs: [orders]
    with:
      columns:
        id: {type: integer, unique: true}
        day: {type: date, required: true}
        amount: {type: number, required: true, min: 0}
      max_bad: 2%

  - id: daily
    tool: sql
    needs: [checked, refunds]
    with:
      query: |
        select day, region, count(*) as orders, round(sum(amount - coalesce(refunded, 0)), 2) as net_sales
        from checked
        left join (select order_id as id, sum(amount) as refunded from refunds group by 1) using (id)
        group by all order by all

  - id: latest
    tool: sql
    needs: [daily]
    with:
      query: select region, orders, net_sales from daily where day = $day::date order by net_sales desc
      params: {day: "{{ yesterday }}"}
    expect: rows > 0

  - id: day_before
    tool: sql
    needs: [daily]
    with:
      query: select region, orders, net_sales from daily where day = $day::date - 1
      params: {day: "{{ yesterday }}"}

  - id: change
    tool: compare
    needs: [latest, day_before]
    with: {against: day_before, key: region, threshold: 25%}

  - id: regions
    title: Yesterday against the day before
    show: true
    tool: sql
    needs: [change]
    with:
      query: |
        select region as "Region", orders as "Orders", net_sales as "Net sales",
               net_sales_before as "Day before", net_sales_percent as "Change %",
               if(anomaly, 'Unusual move', '') as "Note"
        from change

  - id: by_region
    title: Net sales by region, yesterday
    tool: chart
    needs: [regions]
    with: {type: bar, x: Region, y: Net sales}

  - id: trend
    title: Net sales over two weeks
    tool: chart
    needs: [daily]
    with: {type: line, x: day, y: net_sales, by: region}

# The report is a file until you say where to send it. Each one then waits for your approval.
# deliver:
#   - {type: slack, url: "${SLACK_WEBHOOK_URL}"}
