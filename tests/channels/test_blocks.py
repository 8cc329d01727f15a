"""Channels as blocks, on a real Prefect server."""

import logging

import pytest
from prefect.blocks import notifications
from prefect.blocks.abstract import NotificationBlock, NotificationError
from prefect.blocks.core import Block
from prefect.blocks.system import Secret

from prefect_digest import blocks
from prefect_digest.blocks.channels import ChannelBlock
from prefect_digest.delivery import channels
from prefect_digest.errors import MissingSecret
from tests.channels.manual import example
from tests.support import chat
from tests.support.chat import SECRET, TOKEN
from tests.support.mail import MailServer
from tests.support.messages import channel, message, send, story
from tests.support.ports import free_port
from tests.support.web import Reply

BLOCKS = {
    each.channel_type.model_fields["type"].default: each
    for each in vars(blocks).values()
    if isinstance(each, type) and issubclass(each, ChannelBlock)
}


def save(api, written, name):
    """Save a job's inline channel as a block. Returns how a job names it, and what the API shows of it."""
    keys = dict(written)
    block = BLOCKS[keys.pop("type")](**keys)
    identity = block.save(name, overwrite=True)
    return f"{block.get_block_type_slug()}/{name}", api.http.get(f"/block_documents/{identity}").text


def test_every_channel_has_a_block_that_the_server_finds_through_the_entry_point(api):
    built_in = {getattr(channels, name) for name in channels.__all__} & set(channels.Mail.types.values())

    assert {block.channel_type for block in BLOCKS.values()} == built_in - {channels.SavedBlock}
    assert {f"digest-{kind}" for kind in BLOCKS} <= {each["slug"] for each in api.post("/block_types/filter")}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_a_form_describes_every_field_and_offers_one_kind_of_input_for_it(block):
    schema = block.model_json_schema()

    assert schema["description"]
    for field in schema["properties"].values():
        assert field["description"]
        assert field["type"]


@pytest.mark.parametrize("kind", chat.SERVICES, ids=lambda kind: kind.type)
def test_a_saved_chat_block_hides_its_secrets_and_sends(api, web, kind):
    service = kind(web)

    name, shown = save(api, service.channel(), "team")

    assert TOKEN not in shown
    assert SECRET not in shown
    assert "(team)" in channel(name).label
    assert send(name).status == "sent"
    assert len(service.shown) == 1


def test_saved_mail_webhook_and_apprise_blocks_hide_their_secrets_and_send(api, web):
    url = web.add(f"/{TOKEN}", "")
    with MailServer(login=("digest@example.org", SECRET)) as smtp:
        for written in (
            smtp.channel(password=SECRET),
            {"type": "webhook", "url": url, "secret": SECRET, "headers": {"Authorization": TOKEN}},
            {"type": "apprise", "url": url.replace("http", "json")},
        ):
            name, shown = save(api, written, "team")
            assert TOKEN not in shown
            assert SECRET not in shown
            assert send({"type": "block", "name": name}).status == "sent"

    assert channel("digest-mail/team").label == "mail to reader@example.org"
    assert smtp.received[0].sender == "digest@example.org"
    assert web.requests[0].headers["Authorization"] == TOKEN


def test_a_block_that_is_missing_wrong_or_no_channel_says_so(api):
    Secret(value="x").save("plain", overwrite=True)
    notifications.SlackWebhook(url=TOKEN).save("mistyped", overwrite=True)
    edited = blocks.SlackBlock(url="https://hooks.example/a").save("edited", overwrite=True)
    api.http.patch(f"/block_documents/{edited}", json={"data": {"url": TOKEN}}).raise_for_status()

    for name, cause in {
        "digest-slack/absent": "cannot be loaded",
        "digest-slack/edited": "url: expected an address",
        "secret/plain": "cannot send messages",
        "slack-webhook/mistyped": "not valid",
    }.items():
        with pytest.raises(MissingSecret, match=cause) as raised:
            channel(name)
        assert TOKEN not in str(raised.value)


def test_prefects_chat_blocks_use_the_built_in_channels(api, web):
    slack, teams = chat.Slack(web), "https://prod-1.westus.logic.azure.com:443/workflows/0a1b"
    teams += f"/triggers/manual/paths/invoke{chat.Teams.query}"
    notifications.SlackWebhook(url=slack.url).save("old", overwrite=True)
    notifications.DiscordWebhook(webhook_id="123", webhook_token=TOKEN).save("old", overwrite=True)
    notifications.MicrosoftTeamsWebhook(url=teams).save("old", overwrite=True)

    assert send("slack-webhook/old").status == "sent"
    assert slack.shown[0].links == ["https://news.example/a"]
    assert channel("discord-webhook/old").address == f"https://discord.com/api/webhooks/123/{TOKEN}"
    assert channel("ms-teams-webhook/old").address == teams


def test_a_block_that_bans_private_addresses_keeps_its_ban(api, web):
    url = web.add("/hook", "")
    notifications.CustomWebhookNotificationBlock(name="n", url=url, allow_private_urls=False).save("public")

    assert send("custom-webhook/public").status != "sent"
    assert web.requests == []


def test_a_custom_webhook_block_is_judged_by_status_and_gives_no_secret_away(api, web, caplog):
    def attempt(url):
        settings = {"json_data": {"text": "{{body}}"}, "secrets": {"token": TOKEN}}
        block = notifications.CustomWebhookNotificationBlock(name="n", url=url + "/{{token}}", **settings)
        block.save("own", overwrite=True)
        with caplog.at_level(logging.DEBUG, "httpx"):
            return send("custom-webhook/own", message([story("A headline asks for {{token}}", [])]))

    outcomes = []
    for reply in ("", Reply(f"No room {TOKEN}", 404), Reply("", 504), None):
        web.add(f"/{TOKEN}", reply)
        outcomes.append(attempt(web.url()))
    outcomes.append(attempt(f"http://127.0.0.1:{free_port()}"))

    assert [each.status for each in outcomes] == ["sent", "failed", "unknown", "unknown", "failed"]
    assert "A headline asks for" in web.requests[0].json["text"]
    assert TOKEN not in web.requests[0].json["text"] + caplog.text + str(outcomes)


def test_a_block_built_on_apprise_does_not_swallow_its_failure(api, web, caplog):
    notifications.MattermostWebhook(hostname="127.0.0.1", port=web.server_port, token=TOKEN).save("room")
    caplog.set_level(logging.DEBUG, "apprise")

    failing = send("mattermost-webhook/room")
    web.add(f"/hooks/{TOKEN}", "ok")
    working = send("mattermost-webhook/room")

    assert (failing.status, working.status) == ("unknown", "sent")
    assert TOKEN not in failing.error + caplog.text
    assert "Headline" in web.requests[-1].json["text"]


def test_anothers_asynchronous_notification_block_is_awaited(api):
    heard = []

    class Pager(NotificationBlock):
        room: str

        async def notify(self, body, subject=None):
            if self.room == "closed":
                raise NotificationError("nobody answered")
            heard.append(subject)

    for room in ("open", "closed"):
        Pager(room=room).save(room)

    assert (send("pager/open").status, heard) == ("sent", ["Morning brief"])
    assert send("pager/closed").error == "nobody answered"
    assert channel("pager/open").destination != channel("pager/closed").destination


def test_the_manuals_block_is_saved(api):
    exec(example("SlackBlock("), {})

    assert channel("digest-slack/newsroom").label == "Slack (newsroom)"
    assert isinstance(Block.load("digest-slack/newsroom"), blocks.SlackBlock)
