import threading
from base64 import b64encode
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from prefect_digest.errors import DigestError
from prefect_digest.tools.errors import TimedOut, may_pass
from prefect_digest.tools.web.records import Flattener
from tests.support.tools import Bench
from tests.support.web import Reply

RECORDS = [{"id": number} for number in range(7)]
TOKEN = "stand-in-token"


def three_from(start):
    return RECORDS[int(start) : int(start) + 3], int(start) + 3 if int(start) + 3 < len(RECORDS) else None


def by_link(request):
    page, after = three_from(request.query.get("from", 0))
    onward = f', </api?from={after}&f=a,b>; rel="next"' if after else ""
    return Reply(page, headers={"Link": f'</api?from=6>; rel="last"{onward}'})


def by_next(request):
    page, after = three_from(request.query.get("from", 0))
    return {"count": 7, "results": page, "next": after and f"/api?from={after}"}


def by_odata(request):
    page, after = three_from(request.query.get("from", 0))
    return {"value": page} | ({"@odata.nextLink": f"/api?from={after}"} if after else {})


def by_cursor(request):
    page, after = three_from(request.query.get("cursor", 0))
    return {"members": page, "response_metadata": {"next_cursor": str(after or "")}}


def by_last_id(request):
    page, after = three_from(int(request.query.get("starting_after", -1)) + 1)
    return {"data": page, "has_more": bool(after)}


def by_page(request):
    return three_from((int(request.query.get("page", 1)) - 1) * 3)[0]


def by_page_then_404(request):
    return by_page(request) or Reply({"detail": "Invalid page."}, 404)


def by_page_clamped(request):
    return by_page(request) or RECORDS[6:]


def by_offset(request):
    return {"total": 7, "offset": 0, "items": three_from(request.query.get("offset", 0))[0]}


def by_graphql(request):
    page, after = three_from(request.json["variables"].get("after", 0))
    return {
        "data": {"shop": {"nodes": page, "pageInfo": {"hasNextPage": bool(after), "endCursor": after or 7}}}
    }


GRAPHQL = {"body": {"query": "...", "variables": {}}, "records": "data.shop.nodes"}


@pytest.fixture
def fetch(bench, web):
    def rows(route, fields=None, **arguments):
        output = bench.run("fetch_json", {"url": web.add("/api", route), **arguments}, **fields or {})
        return bench.rows(output.table)

    return rows


@pytest.mark.parametrize(
    ("route", "arguments"),
    [
        (by_link, {}),
        (by_link, {"paging": "link"}),
        (by_next, {}),
        (by_next, {"paging": {"type": "next", "path": "next"}}),
        (by_odata, {}),
        (by_cursor, {"paging": "cursor"}),
        (by_last_id, {"paging": {"type": "cursor", "path": "data.-1.id", "param": "starting_after"}}),
        (by_page, {"paging": "page"}),
        (by_page, {"paging": {"type": "page", "size": 100}}),
        (by_page, {"paging": "page", "max_pages": 3}),
        (by_page_then_404, {"paging": "page"}),
        (by_page_clamped, {"paging": "page"}),
        (by_offset, {"paging": {"type": "offset", "size": 100, "total": "total"}}),
        (by_graphql, GRAPHQL | {"paging": {"type": "cursor", "param": "body.variables.after"}}),
    ],
)
def test_every_page_is_read(fetch, route, arguments):
    assert fetch(route, **arguments) == RECORDS


def failing_later(reply):
    return lambda request: reply if request.query else by_next(request)


@pytest.mark.parametrize(
    ("route", "arguments", "complaint"),
    [
        (by_cursor, {}, "more records follow"),
        (by_last_id, {}, "more records follow"),
        (by_graphql, GRAPHQL, "more records follow"),
        (by_next, {"paging": "link"}, "more records follow"),
        (by_offset, {}, "has 7 records but gave 3"),
        (Reply(RECORDS, headers={"X-Total-Count": "90"}), {}, "has 90 records but gave 7"),
        ({"items": RECORDS, "meta": {"total_pages": 2}}, {}, "more records follow"),
        (by_cursor, {"paging": {"type": "cursor", "path": "meta.nxt"}}, "seems to lead on"),
        (by_page, {"paging": {"type": "page", "param": "p"}}, "repeats an earlier page"),
        ({"items": [], "next": "/api"}, {}, "leads back"),
        (by_next, {"max_pages": 2}, "more than 2 pages"),
        (by_page, {"paging": "page", "max_pages": 2}, "more than 2 pages"),
        ([{"text": "x" * 2**20}], {"max_megabytes": 1}, "more than 1 MB"),
        (failing_later(Reply("", 404)), {}, "page 2: HTTP 404"),
        (failing_later({"message": "cursor expired"}), {}, "no 'results', and says: cursor expired"),
        (failing_later('{"results": [{"id"'), {}, "not valid JSON"),
        ({"data": RECORDS, "errors": [{"message": "shard down"}]}, {}, "states an error: shard down"),
        ({"ok": False, "error": "invalid_auth"}, {}, "states an error: invalid_auth"),
        ({"users": RECORDS, "teams": RECORDS}, {}, "one of users, teams"),
        ({"data": {"items": RECORDS}}, {"records": "data.itmes"}, "did you mean 'items'"),
    ],
)
def test_a_partial_or_wrong_table_is_a_failure(fetch, route, arguments, complaint):
    with pytest.raises(DigestError, match=complaint):
        fetch(route, **arguments)


def test_one_page_may_be_asked_for(fetch):
    assert fetch(by_next, paging="none") == RECORDS[:3]


def test_replies_of_other_shapes(fetch):
    assert fetch({"id": 1, "next": "/x", "lines": []}) == [{"id": 1, "next": "/x", "lines": []}]
    assert fetch({"rates": {"EUR": 0.9}, "total": 500}) == [{"rates_EUR": 0.9, "total": 500}]
    assert fetch({"orders": RECORDS, "total": 500}) == RECORDS
    assert fetch(["😀 \ud83d"]) == [{"value": "😀 ?"}]
    assert fetch([1, 2]) == [{"value": 1}, {"value": 2}]
    assert fetch({"orders": []}) == fetch(Reply("", 204)) == []


def test_nested_objects_are_flattened_and_no_value_is_changed(fetch):
    records = [
        {"zip": "01067", "day": "2027-03-01", "user": None, "tags": []},
        {"user": {"id": 2**60 + 1, "geo": {"lat": 1.5}}, "user_id": "x", "tags": ["a"]},
    ]
    assert fetch(records) == [
        {
            "zip": "01067",
            "day": "2027-03-01",
            "tags": [],
            "user_id": None,
            "user_geo_lat": None,
            "user_id_2": None,
        },
        {
            "zip": None,
            "day": None,
            "tags": ["a"],
            "user_id": 2**60 + 1,
            "user_geo_lat": 1.5,
            "user_id_2": "x",
        },
    ]


_KEYS = st.sampled_from(["a", "A", "b", "a_b", ""])


@given(
    st.dictionaries(
        _KEYS,
        st.recursive(st.integers(), lambda inner: st.dictionaries(_KEYS, inner, min_size=1), max_leaves=6),
    )
)
def test_flattening_keeps_every_value_under_a_name_of_its_own(record):
    def leaves(value):
        return (
            [leaf for each in value.values() for leaf in leaves(each)] if isinstance(value, dict) else [value]
        )

    row = Flattener().row(record)
    assert list(row.values()) == leaves(record) and len({name.lower() for name in row}) == len(row)


def test_params_stay_values_on_every_page(fetch, web):
    fetch(by_page, paging={"type": "page", "size": 3}, params={"q": "a&b=c #é", "all": True})
    assert web.requests[-1].query == {"q": "a&b=c #é", "all": "true", "per_page": "3", "page": "4"}


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"bearer": "${TOKEN}"}, "Authorization", f"Bearer {TOKEN}"),
        (
            {"user": "me", "password": "${TOKEN}"},
            "Authorization",
            f"Basic {b64encode(b'me:' + TOKEN.encode()).decode()}",
        ),
        ({"header": "X-Key", "value": "${TOKEN}"}, "X-Key", TOKEN),
    ],
)
def test_credentials_go_to_their_own_origin_only(web, other, tmp_path, monkeypatch, auth, header, value):
    monkeypatch.setenv("TOKEN", TOKEN)
    web.add("/2", Reply("", 302, {"Location": other.add("/2", {"items": [{"id": 2}], "next": "/3"})}))
    other.add("/3", {"items": [{"id": 3}], "next": web.add("/4", {"items": [{"id": 4}]})})
    arguments = {"url": web.add("/1", {"items": [{"id": 1}], "next": "/2"}), "auth": auth}
    assert Bench(tmp_path, trusted_hosts="127.0.0.1").run("fetch_json", arguments).summary == (
        "4 rows of 'items' from 4 pages"
    )
    assert [request.headers[header] for request in web.requests] == [value] * 3
    assert [request.headers[header] for request in other.requests] == [None] * 2


def test_a_next_link_to_a_private_address_is_refused(fetch, other):
    with pytest.raises(DigestError, match=r"page 2: .* private address"):
        fetch({"items": RECORDS, "next": other.add("/admin", [])})
    assert not other.requests


def test_a_body_does_not_follow_a_redirect_elsewhere(web, other, tmp_path):
    url = web.add("/api", Reply("", 307, {"Location": other.add("/", [])}))
    with pytest.raises(DigestError, match="`body` is sent only"):
        Bench(tmp_path, trusted_hosts="127.0.0.1").run("fetch_json", {"url": url, "body": {"key": TOKEN}})
    assert not other.requests


@pytest.mark.parametrize(("status", "requests"), [(401, 1), (403, 1), (404, 1), (429, 3), (500, 3), (503, 3)])
def test_only_a_refusal_that_may_pass_is_retried(fetch, web, status, requests):
    with pytest.raises(DigestError, match=f"HTTP {status}") as raised:
        fetch(Reply({"message": f"no to {TOKEN}"}, status), auth={"bearer": TOKEN})
    assert (len(web.requests), may_pass(raised.value)) == (requests, requests > 1)
    assert TOKEN not in str(raised.value)


def test_a_long_retry_after_is_kept_by_the_next_attempt(fetch, web):
    for _ in range(2):
        with pytest.raises(DigestError, match="another 10 min"):
            fetch(Reply("", 429, {"Retry-After": "600"}))
    assert len(web.requests) == 1


def test_each_further_request_waits_for_its_turn_a_retry_too(fetch, web):
    turns = []

    def flaky(request):
        return Reply("", 503) if len(web.requests) == 2 else by_next(request)

    assert fetch(flaky, {"pace": lambda: turns.append(len(web.requests))}) == RECORDS
    assert turns == [1, 2, 3]


def test_a_service_that_hangs_is_left_at_the_deadline(fetch):
    over = threading.Event()
    with pytest.raises(TimedOut):
        fetch(lambda _: over.wait(30) and None, {"timeout": timedelta(seconds=0.3)})
    over.set()


@pytest.mark.parametrize(
    "arguments",
    [
        {"auth": {"bearer": "a", "user": "b"}},
        {"auth": {"header": "X-Key"}},
        {"paging": "pages"},
        {"paging": {"type": "link", "param": "p"}},
        {"paging": {"type": "cursor", "param": "body.after"}},
        {"url": "file:///data.json"},
    ],
)
def test_a_wrong_card_is_refused_before_it_runs(bench, web, arguments):
    with pytest.raises(ValidationError):
        bench.run("fetch_json", {"url": web.url()} | arguments)
