"""Which spellings of an e-mail address reach one mailbox."""

import unicodedata
from contextlib import suppress

import idna

_GMAIL = ("gmail.com", "googlemail.com")


def mailbox_of(address: str) -> str:
    """Equal for addresses that differ only in case, a +tag, the domain's encoding or Gmail's dots.

    It is stored with each account, so a change here needs a migration.
    """
    name, _, domain = address.lower().partition("@")
    name = unicodedata.normalize("NFC", name).partition("+")[0]
    with suppress(idna.IDNAError):  # Such as an intranet's name with an underscore.
        domain = idna.encode(domain, uts46=True).decode()
    return f"{name.replace('.', '')}@{_GMAIL[0]}" if domain in _GMAIL else f"{name}@{domain}"
