"""Starting and steering deployments' runs without a worker."""

from uuid import UUID

from prefect import get_client


def start(api, kind, job):
    deployment = api.http.get(f"/deployments/name/{kind}/{job}").json()
    return api.post(f"/deployments/{deployment['id']}/create_flow_run")["id"]


def set_state(api, run_id, type, **state):
    api.post(f"/flow_runs/{run_id}/set_state", state={"type": type, **state}, force=True)


def follow_ups(api, pool):
    return api.post("/flow_runs/filter", deployments={"name": {"any_": [pool]}})


def in_deployment(api, run_id):
    """Do a deployment's run in this process, as a worker's would. Returns its state."""
    from prefect.flow_engine import run_flow

    from prefect_digest.flows.brief import brief
    from prefect_digest.flows.follow_up import follow_up

    flow_run = get_client(sync_client=True).read_flow_run(UUID(run_id))
    run_flow(brief if "file" in flow_run.parameters else follow_up, flow_run, return_type="state")
    return api.run(run_id)["state"]
