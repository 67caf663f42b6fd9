"""What an ID token says about a person, and how much of it can be believed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jurybox.text import storable

_GOOGLE = "https://accounts.google.com"


@dataclass(frozen=True)
class Visitor:
    """Somebody who has signed in at the provider. They may have no account here."""

    issuer: str
    subject: str
    address: str | None
    """Their email address, only if the provider vouches for it."""
    suggested_name: str


def read_claims(claims: Mapping[str, Any]) -> Visitor:
    if not claims["sub"]:
        raise ValueError("The ID token has an empty subject.")
    name = storable(str(claims.get("name") or ""))[:100]
    return Visitor(claims["iss"], storable(str(claims["sub"])), _verified_address(claims), name)


def _verified_address(claims: Mapping[str, Any]) -> str | None:
    address = storable(str(claims.get("email") or ""))
    domain = address.partition("@")[2]
    # Microsoft Entra sends no `email_verified`. Its `xms_edov` says that the owner of the domain is verified,
    # and may come as text.
    is_verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")
    # A personal Google account can have a work address, and keep it after leaving. Only Workspace ones have `hd`.
    is_personal = claims["iss"] == _GOOGLE and not claims.get("hd")
    return address.lower() if is_verified and not is_personal and domain and domain.isascii() else None
