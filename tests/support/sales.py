"""A pipeline of 40 steps over two sources of made-up sales, and its totals worked out in plain Python."""

import json
import random
import re
import threading
from collections import Counter
from uuid import uuid4

from tests.support.pipelines import card
from tests.support.prefect_server import start, wait_for

REGIONS = ["north", "south", "east", "west"]
CUSTOMERS = 500

# Each rewrites the whole table.
_CLEANING = [
    "select * replace (lower(region) as region) from {}",
    "select * replace (trim(region) as region) from {}",
    "select * from {} where status != 'cancelled'",
    "select *, quantity * cents as gross from {}",
    "select *, case when tier = 'gold' then 10 else 0 end as percent_off from {}",
    "select *, gross * percent_off // 100 as discount from {}",
    "select *, gross - discount as net from {}",
    "select * replace (case when status = 'refunded' then -net else net end as net) from {}",
    "select *, net // 5 as tax from {}",
    "select *, quantity >= 5 as is_bulk from {}",
    "select *, row_number() over (partition by customer order by id) as nth from {}",
    "select *, nth = 1 as is_first from {}",
    "select * exclude (percent_off) from {}",
    "select *, sum(net) over (partition by customer) as customer_net from {}",
    "select * from {} where id is not null",
    "select * from {} order by id",
]


def customers():
    spelt = [str.lower, str.upper, str.title]
    return [
        {"customer": id, "region": spelt[id % 3](REGIONS[id % 4]), "tier": "basic" if id % 7 else "gold"}
        for id in range(CUSTOMERS)
    ]


def orders(count, seed=0):
    """About one in a hundred has a quantity that is not allowed."""
    chance = random.Random(seed)
    for id in range(count):
        yield {
            "id": id,
            "customer": chance.randrange(CUSTOMERS),
            "quantity": -1 if chance.random() < 0.01 else chance.randint(1, 9),
            "cents": chance.randint(100, 9999),
            "status": chance.choices(["paid", "refunded", "cancelled"], [90, 4, 6])[0],
        }


def steps(read_orders, read_customers, cleaning=16):
    """Forty, or more with more `cleaning`. The first two are given as a tool and its card's keys."""

    def sql(id, query, *needs, **keys):
        return card(id, "sql", *needs, query=query, **keys)

    rules = {"id": {"unique": True}, "quantity": {"min": 1}, "cents": {"required": True}}
    cards = [
        card("orders", **read_orders, expect="rows > 0"),
        card("customers", **read_customers, expect="rows > 0"),
        card("good_orders", "validate", "orders", columns=rules, max_bad="5%"),
        card("good_customers", "validate", "customers", unique="customer"),
        sql(
            "c0",
            "select * from good_orders join good_customers using (customer)",
            "good_orders",
            "good_customers",
        ),
    ]
    for number, query in enumerate((_CLEANING + _CLEANING[:3] * 40)[:cleaning]):
        cards.append(sql(f"c{number + 1}", query.format(f"c{number}"), f"c{number}"))
    for name in REGIONS:
        by_customer = f"select customer, count(*) as orders, sum(net) as net from {name} group by 1"
        total = f"select '{name}' as region, sum(orders) as orders, sum(net) as net from {name}_customers"
        cards += [
            sql(name, f"select * from c{cleaning} where region = '{name}'", f"c{cleaning}"),
            sql(f"{name}_customers", by_customer, name),
            sql(f"{name}_total", total, f"{name}_customers"),
        ]
    totals = [f"{name}_total" for name in REGIONS]
    clean = f"c{cleaning}"
    return [
        *cards,
        sql("totals", " union all ".join(f"select * from {each}" for each in totals), *totals, show=True),
        sql("tiers", f"select tier, sum(net) as net from {clean} group by 1 order by 1", clean),
        sql(
            "best",
            f"select customer, sum(net) as net from {clean} group by 1 order by 2 desc, 1 limit 5",
            clean,
        ),
        card("file", "export", clean, path="out/orders.csv"),
        card("change", "compare", "totals", key="region"),
        sql("all", "select sum(orders) as orders from totals", "totals", expect="orders > 0"),
        card("picture", "chart", "totals", x="region", y="net"),
    ]


def expected(rows):
    """Each region's number of orders and net cents."""
    counts, sums = Counter(), Counter()
    for row in rows:
        if row["quantity"] > 0 and row["status"] != "cancelled":
            net = row["quantity"] * row["cents"]
            net -= 0 if row["customer"] % 7 else net // 10
            counts[REGIONS[row["customer"] % 4]] += 1
            sums[REGIONS[row["customer"] % 4]] += -net if row["status"] == "refunded" else net
    return {name: (counts[name], sums[name]) for name in REGIONS}


def reported(markdown):
    """The same, as a report's table of totals gives them."""
    table = markdown.partition("## Totals")[2].partition("##")[0].replace(",", "")
    return {
        name: (int(count), int(net))
        for name, count, net in re.findall(r"\| (\w+) \| (\d+) \| (\d+) \|", table)
    }


def killed_at_step_37(folder, web):
    """Kill a chain of 40 requests during the 37th, and run it again. Gives the numbers of those made then."""
    reached, killed = threading.Event(), threading.Event()

    def answer(request):
        if request.query["n"] == "37" and not killed.is_set():
            reached.set()
            killed.wait(120)
        return [{"n": int(request.query["n"])}]

    url = web.add("/step", answer)
    chain = [
        card(f"s{n}", "fetch_json", *[f"s{n - 1}"][: n - 1], url=url, params={"n": n}) for n in range(1, 41)
    ]
    job = folder / "chain.yaml"
    job.write_text(json.dumps({"name": f"chain-{uuid4().hex[:6]}", "steps": chain}))
    process = start("run", job)
    assert reached.wait(240)
    process.kill()
    process.communicate()
    killed.set()
    result = wait_for(start("run", job, "--json")).json
    assert [result["status"], *(step["status"] for step in result["steps"])] == [
        "delivered",
        *["completed"] * 40,
    ]
    return [int(request.query["n"]) for request in web.hits("/step")[37:]]
