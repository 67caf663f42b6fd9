"""The workflow's messages end with the command that mends the fault. In a browser, they name the page instead."""

import re
from collections.abc import Callable

from markupsafe import Markup, escape

from jurybox.spec.paths import without_stored_folder

_REWORDED: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?m)^jurybox\.yaml, (?:line \d+, )?`(?:rubrics\[\d+\]|judges\.[^`.]+|target|writer)\.", "`"),
    (
        r"The environment variable (\w+) is not set\. .*",
        r"There is no key for \1. Enter it with the model, or under Settings.",
    ),
    (r"Raise it with --max-cost\.", "Raise the spending limit, and go on."),
    (r"(To test it|First|Try again with): jurybox run --resume ?(\d*)", r"\1: resume run \2 on the Run page."),
    (r"(?: with)?: jurybox run$", " on the Run page."),
    (r"Add `cases: cases.csv` to the spec, or draft some with: .*", "Upload or draft some on the Cases page."),
    (r"Read the (.*?) with `jurybox personas`.*", r"Read and approve the \1 on the Personas page."),
    (r"To vary it: jurybox generate personas", "To vary it, add some on the Personas page."),
    (r"(?: with)?: jurybox (?:generate )?(case|persona)s\b.*", lambda found: f" on the {found[1].title()}s page."),
    (r"To label more: jurybox sample .*", "Label more on the Review page."),
    (r"(?: use| with)?: jurybox sample .*", " use the Review page."),
    (r"Write a sheet with `jurybox sample.*", "Label some on the Review page."),
    (r"A new sample sheet asks", "The Review page asks"),
    (r"(?s)Writing needs a chat model\. .*", "Writing needs a chat model. Add one on the Jury page."),
    (r"Add one under `judges`\.|add a chat model under `judges`.*", "Add a chat model on the Jury page."),
    (r"Add a `target` to the spec, or an `output` column\.", "Connect your application, or upload its answers."),
    (r"Add `knowledge` to the spec, a `reference`.*", "Add documents, or give the cases reference answers."),
    (r"Add `about` or `knowledge` to the spec\.", "Describe it on the Application page, or add documents."),
    (r"Check the key\. With a `base_url`, give it as \S+ \S+`\.", "Check its API key."),
    (r"Check `model` and `base_url`", "Check the model's name and the server's address"),
    (r"Check `(base_)?url`", "Check the address"),
    (
        r" To see that, give the target's `context`\.",
        " To see that, say on the Application page where its sources are.",
    ),
    (r"To use these, remove `cases` from the spec", "To use these, stop using the file"),
    (r"give another --seed", "give another seed"),
    (r"Name a data set: --dataset", "Name a data set:"),
]


def reworded(message: str) -> str:
    message = without_stored_folder(message)
    for pattern, replacement in _REWORDED:
        message = re.sub(pattern, replacement, message)
    return message


def message_html(message: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(reworded(message)))))
