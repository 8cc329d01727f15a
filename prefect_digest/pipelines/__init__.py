"""Pipelines: step cards, what each comes to in a run, and their report. Prefect runs the graph."""
