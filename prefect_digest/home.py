"""Where state is kept. Never the working directory."""

import os
from pathlib import Path

from prefect_digest.errors import DigestError


def home() -> Path:
    """The state folder, created on first use and private to its owner."""
    prefect_home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    folder = Path(os.environ.get("PREFECT_DIGEST_HOME") or prefect_home / "digest").expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise DigestError(
            f"{folder} cannot be the state folder ({error.strerror}); set PREFECT_DIGEST_HOME"
        ) from None
    if not os.access(folder, os.W_OK):
        raise DigestError(f"the state folder {folder} cannot be written; set PREFECT_DIGEST_HOME")
    return folder


def storage_block() -> str:
    """The Prefect block that holds reports and step outputs. Empty if the state folder does."""
    return os.environ.get("PREFECT_DIGEST_STORAGE", "").strip()
