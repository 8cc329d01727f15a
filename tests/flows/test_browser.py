"""The Prefect UI that `up` starts, driven as a person would."""

import json
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.mail import MailServer
from tests.support.newsroom import Newsroom, slugs_in
from tests.support.prefect_server import Up, eventually
from tests.support.programs import missing
from tests.support.web import Web

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def smtp():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def served(tmp_path_factory, smtp):
    folder = tmp_path_factory.mktemp("served")
    with Web() as web:
        newsroom = Newsroom(web, folder)
        newsroom.publish("bridge", "comet", "wheat")
        for name in ("approved", "rejected"):
            newsroom.job(
                name, deliver=[smtp.channel(to=f"{name}@example.org")], approver=[newsroom.webhook(name)]
            )
        with Up(folder, folder / "state") as up:
            yield up, newsroom


@pytest.fixture(scope="module")
def page(served):
    up, _ = served
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    only_loopback = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=only_loopback)
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        page.set_default_timeout(60_000)
        page.goto(up.origin)
        page.locator("input[type=password]").fill(up.auth)
        page.keyboard.press("Enter")
        page.wait_for_url("**/dashboard*")
        yield page
        browser.close()


def open_form(page, served, job):
    """Start the job, and follow the link that its approver is sent."""
    up, newsroom = served
    run_id = up.api.start(job)
    assert up.api.settled(run_id)["name"] == "Suspended"
    link = f"{up.origin}/runs/flow-run/{run_id}"
    assert link in newsroom.messages(job)[0]
    page.goto(link)
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Resume").click()
    return run_id, page.get_by_role("dialog", name="Resume Flow Run")


def choose(page, field, option):
    page.get_by_role("button", name=f"Select {field}").click()
    page.get_by_role("option", name=option).click()


def mail_to(smtp, name):
    return [mail for mail in smtp.received if mail.recipients == [f"{name}@example.org"]]


def test_approving_in_the_form_sends_exactly_one_mail(page, served, smtp):
    up, _ = served
    run_id, form = open_form(page, served, "approved")
    expect(form).to_contain_text("approved@example.org")
    full_draft = form.get_by_role("link", name="Read the full draft").get_attribute("href")

    assert up.api.resume(run_id) == "REJECT"
    assert up.api.run(run_id)["state"]["name"] == "Suspended" and not smtp.received

    choose(page, "Decision", "approve")
    choose(page, "Stories to drop", "comet")
    form.get_by_role("heading").click()
    form.get_by_role("textbox", name="Note for readers").fill("Back on Monday.")
    form.get_by_role("textbox", name="Your name").fill("the night editor")
    form.get_by_role("button", name="Resume").click()
    eventually(lambda: up.api.run(run_id)["state"]["name"] == "Delivered")

    (mail,) = mail_to(smtp, "approved")
    assert slugs_in(mail.html) == {"bridge", "wheat"} and "Back on Monday." in mail.text
    assert up.command("history", "approved", "--json").json[0]["decision"]["by"] == "the night editor"
    page.goto(full_draft)
    expect(page.get_by_role("heading", name="Kestrel Bridge reopens")).to_be_visible()


def test_rejecting_in_the_form_sends_nothing(page, served, smtp):
    up, _ = served
    run_id, form = open_form(page, served, "rejected")
    choose(page, "Decision", "reject")
    form.get_by_role("button", name="Resume").click()

    eventually(lambda: up.api.run(run_id)["state"]["name"] == "Rejected")
    assert not mail_to(smtp, "rejected")


def test_a_new_brief_starts_from_the_run_form(page, served):
    up, newsroom = served
    page.goto(f"{up.origin}/deployments/deployment/{up.api.deployment('new-brief')['id']}/run")
    page.get_by_role("textbox", name="name (Optional)", exact=True).fill("typed-in")
    page.get_by_role("button", name="Add item").first.click()
    page.get_by_role("textbox", name="Url").first.fill(newsroom.feed)

    def submitted():
        """The server answers 503 when two of its writes collide, and a person would click again."""
        with page.expect_response("**/create_flow_run") as reply:
            page.get_by_role("button", name="Submit").click()
        return reply.value.ok

    eventually(submitted)

    run = up.api.runs("new-brief")[0]
    assert up.api.settled(run["id"])["name"] == "Delivered"
    (report,) = (up.home / "reports/typed-in").glob("*.md")
    assert slugs_in(report.read_text()) == {"bridge", "comet", "wheat"}


def test_our_blocks_are_in_the_catalogue(page, served):
    page.goto(f"{served[0].origin}/blocks/catalog")
    for name in ("Digest Mail", "Digest Webhook"):
        expect(page.get_by_text(name, exact=True).first).to_be_visible()


def test_the_server_wants_its_password_and_lets_in_no_other_site(served):
    up, _ = served
    assert httpx.post(f"{up.origin}/api/flow_runs/filter").status_code == 401
    asked = {"Origin": "http://elsewhere.example", "Access-Control-Request-Method": "POST"}
    assert (
        "access-control-allow-origin"
        not in httpx.options(f"{up.origin}/api/flow_runs/filter", headers=asked).headers
    )
    settings = up.api.http.get("/admin/settings").json()
    assert settings["server"]["analytics_enabled"] is False and up.auth not in json.dumps(settings)
    assert (up.home / "server-password").stat().st_mode & 0o077 == 0
    assert "already running" in up.command("up", up.folder).err
