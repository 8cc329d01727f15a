from prefect_digest.memory.words import unspaced_share


def statements(path):
    """(Its mark, the statement, its evidence, its language)."""
    for line in path.read_text("utf-8").splitlines():
        mark, text = line[0], line[2:]
        if mark == "E":
            evidence = text
        elif mark in "+-~":
            yield mark, text, evidence, "zh" if unspaced_share(text) > 0.45 else "en"
