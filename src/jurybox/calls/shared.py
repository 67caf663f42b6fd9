"""What all the calls of one run share."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from jurybox.calls.budget import Budget
from jurybox.spec.templates import Secrets


@dataclass
class Shared:
    secrets: Secrets
    budget: Budget = field(default_factory=lambda: Budget(None))
    note: Callable[[str], None] = lambda text: None
    """Records something on the run that its reader should know."""
    target_has_answered: bool = False
    """Earlier in this run. A resume begins with the rows that failed, so their failing again shows little."""
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)
    """Connections and processes to close when the run ends."""
