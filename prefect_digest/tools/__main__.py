"""The process in which `isolation` runs tools."""

from prefect_digest.tools.isolation import serve

if __name__ == "__main__":
    serve()
