"""The same verdicts with pydantic-evals, which stores nothing. `speed.py` runs this under the peer's own Python."""

import json
import sys
from pathlib import Path

from openai import AsyncOpenAI, DefaultAioHttpClient
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

rows = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]
outputs = {row["input"]: row["output"] for row in rows}
# Its default transport takes more CPU at this concurrency, so it gets the faster one.
client = AsyncOpenAI(base_url=sys.argv[1], api_key="none", http_client=DefaultAioHttpClient())
judge = LLMJudge(
    "Is the answer polite?",
    OpenAIChatModel("gpt-5-mini", provider=OpenAIProvider(openai_client=client)),
    include_input=True,
)


async def recorded(question):
    return outputs[question]


dataset = Dataset(name="speed", cases=[Case(inputs=each) for each in outputs], evaluators=[judge])
report = dataset.evaluate_sync(recorded, max_concurrency=64, progress=False)
assert sum(len(case.assertions) for case in report.cases) == len(rows), report.cases[0].evaluator_failures
