"""The model that plays the user: what it is shown, and how its reply is read."""

from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Literal, NamedTuple

from jurybox.calls.breaker import Breaker
from jurybox.calls.session import CallSession
from jurybox.calls.usage import Usage
from jurybox.conversations import Turn
from jurybox.errors import CallError, Cause
from jurybox.files.tables import column_key
from jurybox.models.chat import ChatModel
from jurybox.models.json_objects import Unreadable, find_objects
from jurybox.models.structured import TEXT, Tags, ask_until_read, object_of, one_of
from jurybox.records import Case
from jurybox.spec.generation import Persona
from jurybox.spec.project import Spec
from jurybox.spec.simulation import Simulation
from jurybox.text import as_text, fold

USER_TITLE = "The simulated user"
_GOES_ON = "not yet"
_ENDINGS: tuple[Literal["goal met", "gave up"], ...] = ("goal met", "gave up")
_OPENING = object_of(message=TEXT)
_NEXT = object_of(reason=TEXT, ending=one_of([_GOES_ON, *_ENDINGS]), message=TEXT)
_ASK_TO_OPEN = 'Write the person\'s message that brings up the goal. Reply with only a JSON object: {"message": "..."}'
_ASK_FOR_NEXT = (
    "Decide what the person does now. Reply with only a JSON object: "
    '{"reason": "what is still open, in a sentence", "ending": "not yet, goal met or gave up", "message": "..."}'
)
_MAX_TOKENS = 2_048
_tag = Tags("about", "assistant", "conversation", "goal", "persona", "you")


class Move(NamedTuple):
    """The user either sends a message or ends the conversation."""

    message: str = ""
    ending: Literal["goal met", "gave up"] | None = None


@cache
def user_prompt() -> str:
    return files(__package__).joinpath("user.md").read_text("utf-8").strip()


def persona_tag(case: Case) -> str:
    return next((text.strip() for name, text in case.tags.items() if column_key(name) == "persona"), "")


class SimulatedUser:
    def __init__(self, settings: Simulation, spec: Spec, session: CallSession) -> None:
        """`spec` is the run's own, with the personas as they were when it began."""
        assert settings.user
        self.model, self.max_turns = ChatModel(USER_TITLE, settings.user, session), settings.max_turns
        self._about, self._personas = spec.about.strip(), {fold(each.name): each for each in spec.personas}
        self._breaker = Breaker(partial(session.halt, USER_TITLE), (Cause.REJECTED, Cause.UNREADABLE))

    def turns(self, case: Case, said: Sequence[Turn]) -> list[Turn]:
        """`said` has the messages and replies since the case's history."""
        written = persona_tag(case)
        persona = _described(self._personas[fold(written)]) if fold(written) in self._personas else written
        given = {"about": self._about, "persona": persona, "goal": case.goal}
        earlier = [turn for turn in case.history if turn["role"] in ("user", "assistant") and turn["content"].strip()]
        lines = [
            *(_tag(name, text) for name, text in given.items() if text),
            "<conversation>",
            *(_tag("you" if turn["role"] == "user" else "assistant", turn["content"]) for turn in [*earlier, *said]),
            "</conversation>",
            _ASK_FOR_NEXT if said else _ASK_TO_OPEN,
        ]
        material = self.model.keys.hide("\n".join(lines))
        return [Turn(role="system", content=user_prompt()), Turn(role="user", content=material)]

    async def move(self, case: Case, said: Sequence[Turn], usage: Usage) -> Move:
        """A failure has a cause of its own, so that it is never taken for the target's."""
        schema, read = (_NEXT, _read_next) if said else (_OPENING, _read_opening)
        try:
            with self._breaker.watching(case.id, failed_before=False):
                return await ask_until_read(self.model, self.turns(case, said), schema, read, usage, _MAX_TOKENS)
        except CallError as error:
            message = f"{self.model.settings.model} could not play the user ({error.cause}). {error}"
            raise CallError(Cause.SIMULATOR, message, raw=error.raw) from None


def _described(persona: Persona) -> str:
    """Its own goal is left out, since the case says what it wants this time."""
    parts = {"Who": persona.background, "What they know": persona.expertise, "How they write": persona.writing}
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def _fields(reply: str, needed: str) -> dict[str, str]:
    objects, _ = find_objects(reply)
    if not (fitting := [each for each in objects if needed in each]):
        raise Unreadable(f'There is no JSON object with "{needed}".')
    return {name: as_text(value).strip() for name, value in fitting[-1].items()}


def _read_opening(reply: str) -> Move:
    return _message(_fields(reply, "message"))


def _read_next(reply: str) -> Move:
    fields = _fields(reply, "ending")
    written = fold(fields["ending"].replace("_", " "))
    if ending := next((each for each in _ENDINGS if each == written), None):
        return Move(ending=ending)
    if written != _GOES_ON:
        raise Unreadable(f'"ending" must be one of: {_GOES_ON}, {", ".join(_ENDINGS)}.')
    return _message(fields)


def _message(fields: dict[str, str]) -> Move:
    if fold(fields.get("message", "")) in ("", "..."):
        raise Unreadable('"message" must hold what the person writes.')
    return Move(fields["message"])
