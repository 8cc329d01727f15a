import time

from tests.support.openai_server import call, finish
from tests.support.prefect_server import Up, eventually


def test_the_ui_schedules_a_reminder_that_fires_once_across_a_restart_and_retires(office, api, api_url, home):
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
        run_id, state = ask("remind me to drink water in 20 seconds", remind)
        assert (state["type"], office.files) == ("PAUSED", ["news.yaml"])
        assert "Reminder: Drink water" in api.form(run_id)
        assert confirm(run_id, "confirm")["message"].endswith(f"id is {office.new}.")
        assert len(office.model.requests) == 1
    with Up(office.folder, home, api_url):
        eventually(lambda: office.sent)
        assert time.monotonic() - asked >= 19
        eventually(lambda: api.http.get(f"/deployments/name/pipeline/{office.new}").json()["paused"])
        assert "retired" in ask("list", call("list_jobs"), call("reply", text="Those."))[1]["message"]

        work = call(
            "agent", name="hello", goal="Greet the team.", tools=["send_message"], channels=[office.channel]
        )
        run_id, state = ask("greet the team now", work, call("send_message", text="Hello"), finish("success"))
        assert (state["type"], len(office.sent)) == ("PAUSED", 1)
        assert confirm(run_id, "approve")["name"] == "Delivered"
    assert [message.split()[-1] for message in office.sent] == ["water", "Hello"]
    assert [run["state_name"] for run in api.runs(office.new)] == ["Delivered"]
    assert not list(home.glob("asked/*"))
