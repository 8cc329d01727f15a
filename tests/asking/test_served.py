import time

from tests.support.openai_server import call, finish, together
from tests.support.prefect_server import Up, eventually


def test_the_ui_schedules_a_reminder_that_fires_once_across_a_restart_and_retires(
    office, api, api_url, home, cli
):
    def ask(request, *answers):
        office.model.answers = list(answers)
        deployment = api.post(
            "/deployments/filter", flows={"name": {"any_": ["ask"]}}, sort="CREATED_DESC", limit=1
        )[0]
        run_id = api.post(
            f"/deployments/{deployment['id']}/create_flow_run", parameters={"request": request}
        )["id"]
        return run_id, api.settled(run_id)

    def confirm(run_id, decision):
        assert api.resume(run_id, decision=decision) == "ACCEPT"
        return api.settled(run_id)

    remind = call(
        "remind", name=office.new, text="Drink water", when={"after": "20s"}, channels=[office.channel]
    )
    with Up(office.folder, home, api_url):
        asked = time.monotonic()
        run_id, state = ask(
            "remind me to drink water in 20 seconds", together(remind, call("reply", text="By webhook"))
        )
        assert (state["type"], office.files) == ("PAUSED", ["news.yaml"])
        assert "Reminder: Drink water" in api.form(run_id) and "By webhook" in api.form(run_id)
        assert confirm(run_id, "confirm")["message"].endswith(f"id is {office.new}.")
        assert len(office.model.requests) == 1
    # This one's time passes while `up` is down.
    office.model.answers = [
        call(
            "remind",
            name=f"late-{office.unique}",
            text="Stretch",
            when={"after": "1ms"},
            channels=[office.channel],
        )
    ]
    assert cli("ask", "--dir", office.folder, "-y", "remind me to stretch").code == 0
    with Up(office.folder, home, api_url):
        eventually(lambda: len(office.sent) == 2)
        assert time.monotonic() - asked >= 19
        eventually(lambda: api.http.get(f"/deployments/name/pipeline/{office.new}").json()["paused"])
        assert "retired" in ask("list", call("list_jobs"), call("reply", text="Those."))[1]["message"]

        work = call(
            "agent", name="hello", goal="Greet the team.", tools=["send_message"], channels=[office.channel]
        )
        run_id, state = ask("greet the team now", work, call("send_message", text="Hello"), finish("success"))
        assert (state["type"], len(office.sent)) == ("PAUSED", 2)
        assert confirm(run_id, "approve")["name"] == "Delivered"

        run_id, _ = ask("stretch now", call("manage_job", job=f"late-{office.unique}", action="run_now"))
        assert confirm(run_id, "confirm")["message"].startswith("Started")
        eventually(lambda: len(office.sent) == 4)
    assert sorted(message.split()[-1] for message in office.sent) == ["Hello", "Stretch", "Stretch", "water"]
    assert [run["state_name"] for run in api.runs(office.new)] == ["Delivered"]
    assert not list(home.glob("asked/*"))
