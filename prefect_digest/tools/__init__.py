"""Tools: typed functions that serve as Prefect tasks, step cards and an agent's tools."""
