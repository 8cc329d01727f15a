"""The `summarize` tool: the facts that a model is given, and the check on what it makes of them."""
