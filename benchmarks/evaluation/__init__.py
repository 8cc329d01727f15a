"""Tasks for agents and for `ask`, judged by their effects. The tasks are model-written."""
