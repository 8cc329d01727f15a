"""A report as the bytes of a mail."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP

from prefect_digest.text import one_line

_DATA_IMAGE = re.compile(
    r"""(<img\s[^<>]*?src=["'])data:image/(png|jpeg|gif|webp);base64,([A-Za-z0-9+/]{2,}={0,2})(?=["'])"""
)


def build(
    sender: Address, to: list[Address], cc: list[Address], key: str, subject: str, text: str, html: str
) -> bytes:
    """The mail in 7-bit form, which every server takes. Each attempt with one `key` has one Message-ID."""
    identity = hashlib.sha256(key.encode()).hexdigest()[:32]
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    mail["From"], mail["To"] = sender, to
    if cc:
        mail["Cc"] = cc
    # "=?" would start an encoded word, which can decode to anything.
    mail["Subject"] = one_line(subject).replace("=?", "= ?")
    mail["Date"] = datetime.now(UTC)
    mail["Message-ID"] = f"<{identity}@{sender.domain}>"
    mail["Auto-Submitted"] = "auto-generated"  # No out-of-office replies.
    mail.set_content(text)
    if html:
        _add_html(mail, html, identity)
    return mail.as_bytes()


def _add_html(mail: EmailMessage, html: str, identity: str) -> None:
    """Most mail programs refuse `data:` images, so they travel as parts of their own."""
    images: dict[tuple[str, str], str] = {}

    def refer(image: re.Match[str]) -> str:
        name = images.setdefault((image[2], image[3]), f"{len(images) + 1}.{identity}@prefect-digest")
        return f"{image[1]}cid:{name}"

    mail.add_alternative(_DATA_IMAGE.sub(refer, html), subtype="html")
    *_, page = mail.iter_parts()
    for (subtype, encoded), name in images.items():
        page.add_related(base64.b64decode(encoded + "=="), "image", subtype, cid=f"<{name}>")
