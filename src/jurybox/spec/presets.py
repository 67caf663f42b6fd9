"""The rubrics that come with Jurybox. Their prompts are in `judges/prompts`."""

from typing import Any

ACCURATE, INACCURATE = "Accurate", "Inaccurate"

PRESETS: dict[str, dict[str, Any]] = {
    "accuracy": {
        "criteria": (
            "Is every claim in the answer supported by the sources, or plain general knowledge? "
            "One claim that the sources contradict, or do not support, makes the answer Inaccurate."
        ),
        "labels": [ACCURATE, INACCURATE],
        "passing": [ACCURATE],
    },
    "empathy": {
        "criteria": "Does the answer show emotional awareness that fits the user's situation?",
        "labels": ["Empathetic", "Not empathetic"],
        "passing": ["Empathetic"],
    },
    "verbosity": {
        "criteria": "Is the answer as concise as the question allows?",
        "labels": ["Concise", "Verbose"],
        "passing": ["Concise"],
    },
}
