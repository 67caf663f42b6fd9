"""A chat model as a judge."""

from jurybox.calls.usage import Usage
from jurybox.errors import CallError, Cause
from jurybox.judges.base import Subject
from jurybox.judges.json_objects import Unreadable
from jurybox.judges.prompting import material, reply_schema
from jurybox.judges.replies import read_reply
from jurybox.models.chat import ChatModel
from jurybox.spec.cases import Turn
from jurybox.spec.rubrics import Rubric
from jurybox.store.records import Verdict

_ASKS = 3
# Reasoning models spend tokens before they write.
_ROOM, _ROOM_A_CLAIM, _MOST_ROOM = 2_048, 128, 16_384
_LONGEST_ECHO = 2_000


class ChatJudge:
    def __init__(self, model: ChatModel, rubric: Rubric, instructions: str) -> None:
        self.model = model
        self._rubric = rubric
        self._instructions = instructions

    def turns(self, subject: Subject) -> list[Turn]:
        return [
            Turn(role="system", content=self._instructions),
            Turn(role="user", content=material(self._rubric, subject)),
        ]

    async def judge(self, subject: Subject, usage: Usage) -> Verdict:
        claims = len(subject.evidence.claims)
        schema = reply_schema(self._rubric, claims)
        room = self.model.settings.max_tokens or min(_ROOM + _ROOM_A_CLAIM * claims, _MOST_ROOM)
        turns = question = self.turns(subject)
        for _ in range(_ASKS):
            reply = await self.model.ask(turns, usage, schema, room)
            if reply.cut_off:
                message = f"The reply was cut off at {room:,} tokens. Raise `max_tokens`, or the server's context."
                error = CallError(Cause.TRUNCATED, message, raw=reply.text)
                room = max(room, min(room * 3, _MOST_ROOM))
                continue
            try:
                return read_reply(reply.text, self._rubric, subject)
            except Unreadable as problem:
                cause = Cause.UNREADABLE if reply.text.strip() else Cause.EMPTY
                error = CallError(cause, f"Asked {_ASKS} times. {problem}", raw=reply.text)
                # At temperature 0 the same request would get the same reply, so say what was wrong.
                turns = [
                    *question,
                    Turn(role="assistant", content=reply.text.strip()[:_LONGEST_ECHO] or "(nothing)"),
                    Turn(role="user", content=f"{problem} Reply again, with only the JSON object that was asked for."),
                ]
        raise error
