"""Decide which account a person from the provider has, and whether they may make one."""

from jurybox.errors import JuryboxError, NotAllowed
from jurybox.review.queue import reviewer_name
from jurybox.server.sign_in import People, admit
from jurybox.server.sso.claims import Visitor
from jurybox.server.sso.settings import SsoSettings
from jurybox.store.database import Database
from jurybox.store.server.accounts import Account, ServerRole, add_account
from jurybox.store.server.credentials import Credential
from jurybox.store.server.identities import Identities, add_identity

_WAYS_IN = (
    "Ask a project's owner for an invitation link. If you have a password here, sign in with it, and then choose "
    "“Link my account” under “Your account”."
)


class Admission:
    def __init__(self, settings: SsoSettings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._people, self.identities = People(database), Identities(database)

    def account_of(self, visitor: Visitor) -> Account | None:
        """Only the issuer and the subject find an account. An address or a name never does."""
        if not (identity := self.identities.find(visitor.issuer, visitor.subject)):
            return None
        if identity.account.standing == "removed":
            raise NotAllowed("You have been removed from this server. An administrator can let you back in.")
        if not identity.is_linked:
            raise NotAllowed(
                "This sign-in is no longer linked to your account, perhaps because the password was changed or reset. "
                "Sign in with the new password, and link it again under Your account."
            )
        if visitor.address not in (None, identity.address):
            self.identities.set_address(visitor.issuer, visitor.subject, visitor.address)
        return identity.account

    def standing_for(self, visitor: Visitor, invitation: Credential | None) -> ServerRole:
        """The role on the server that a new person would start with. Raises `NotAllowed` if they may not join."""
        refusal = self._why_invitation_is_needed(visitor)
        if not invitation:
            if refusal:
                raise NotAllowed(f"{refusal} {_WAYS_IN}")
            return self._settings.standing
        offered: ServerRole = invitation.details["standing"]
        # A guest's invitation takes nothing from what the person's domain would give.
        return self._settings.standing if offered == "guest" and not refusal else offered

    def join(self, visitor: Visitor, name: str, invitation: Credential | None) -> Account:
        if self.account_of(visitor):
            raise JuryboxError("You have joined already. Sign in.")
        standing = self.standing_for(visitor, invitation)
        name = self._people.name_to_join(invitation, name) if invitation else reviewer_name(name)
        with self._database.writing() as connection:
            account = add_account(connection, name, standing, None)
            add_identity(connection, account, visitor.issuer, visitor.subject, visitor.address)
            if invitation:
                admit(connection, invitation, account)
        return account

    def link(self, visitor: Visitor, account: Account) -> None:
        """Let the visitor sign in to an account. The caller has checked that they are its owner."""
        with self._database.writing() as connection:
            add_identity(connection, account, visitor.issuer, visitor.subject, visitor.address)

    def _why_invitation_is_needed(self, visitor: Visitor) -> str | None:
        if not self._settings.domains:
            return "You have no account here yet."
        if not visitor.address:
            return "You have no account here yet, and the provider does not vouch for your email address."
        if visitor.address.partition("@")[2] not in self._settings.domains:
            return f"You have no account here yet, and {visitor.address} is not at a domain that may join."
        if self.identities.has_address(visitor.address):  # A removed person may have a new account at the provider.
            return f"{visitor.address} has been used here by another account at the provider."
        return None
