"""The callers of one run, with one limiter for each endpoint."""

from collections import defaultdict

from jurybox.calls.caller import Caller
from jurybox.calls.limiter import Limiter
from jurybox.calls.shared import Shared
from jurybox.models.chat import ChatModel
from jurybox.models.providers import Address
from jurybox.spec.base import Limits
from jurybox.spec.models import ModelSettings
from jurybox.spec.project import Spec
from jurybox.spec.targets import ChatTarget
from jurybox.text import shorten, storable

TARGET = "The target"
_MAX_MESSAGE = 600


def judge_title(name: str) -> str:
    return f"Judge {name}"


class Endpoints:
    def __init__(self, spec: Spec, shared: Shared, writer: ModelSettings | None = None) -> None:
        self.shared = shared
        self.callers: dict[str, Caller] = {}
        """By the title under which messages speak of each."""
        models: list[ModelSettings] = [judge for judge in spec.judges.values() if not judge.builtin]
        models += [spec.target] if isinstance(spec.target, ChatTarget) else []
        models += [writer] if writer else []
        sharing = defaultdict(list)
        for settings in models:
            sharing[Address.of(settings, shared.secrets).endpoint].append(settings)
        self._limiters: dict[object, Limiter] = {endpoint: Limiter(group) for endpoint, group in sharing.items()}

    @property
    def concurrency(self) -> int:
        return sum(limiter.concurrency for limiter in self._limiters.values())

    def stops(self) -> list[str]:
        """Why calls have ended, if they have."""
        stops = [f"{title} stopped. {each.halted}" for title, each in self.callers.items() if each.halted]
        if self.shared.budget.reached:
            cap = self.shared.budget.cap
            stops.append(f"Stopped: the next call could pass the cap of ${cap:g}. Raise it with --max-cost.")
        return list(map(self.safe_message, stops))

    def safe_message(self, text: str) -> str:
        return shorten(storable(self.shared.secrets.hide(text)), _MAX_MESSAGE)

    def model(self, title: str, settings: ModelSettings) -> ChatModel:
        limiter = self._limiters[Address.of(settings, self.shared.secrets).endpoint]
        self.callers[title] = Caller(settings, limiter)
        return ChatModel(settings, self.callers[title], self.shared)

    def target_caller(self, limits: Limits, default_concurrency: int) -> Caller:
        self._limiters[TARGET] = Limiter([limits], default_concurrency)
        self.callers[TARGET] = Caller(limits, self._limiters[TARGET])
        return self.callers[TARGET]
