"""Read `jurybox.yaml`, and name the line of each wrong setting."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from jurybox.errors import InvalidSpec, JuryboxError
from jurybox.files.decoding import MEGABYTE, normalise_spaces, read_text
from jurybox.files.yaml import MAX_CHARACTERS, refuse_cut_text, with_limits, with_paths_quoted
from jurybox.spec.base import error_key
from jurybox.spec.components import check_front_matter
from jurybox.spec.generation import read_personas
from jurybox.spec.names import canonical_name
from jurybox.spec.paths import PROMPT_FILE, prompt_files, prompts, resolve
from jurybox.spec.project import Spec
from jurybox.spec.variants import cross_targets
from jurybox.text import storable

SPEC_FILE = "jurybox.yaml"
GIVEN_SPEC = ".jurybox/spec.json"
_JSON_LITERAL = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?|[Tt]rue|[Ff]alse|null")
_JSON_SETTINGS = {"body", "params", "settings", "json_schema", "parameters", "input_schema"}
_UNIONS = {"prompt", "examples", "cases", "max_words", "max_latency", "max_steps", "json_schema"}
"""Settings of several types. In the path to an error, pydantic puts each type's name after them."""
_FILE_NAME = re.compile(r"[\w./\\~-]{1,200}\.[a-z][a-z0-9]{0,9}", re.ASCII)
_FIXES = {
    "missing": "This is needed. Add it.",
    "model_type": "Write this as `key: value` settings.",
    "dict_type": "Write this as `key: value` settings.",
    "list_type": "Write this as a list, such as [a, b].",
    "tuple_type": "Write the lowest and the highest rating, such as [1, 5].",
    "string_type": "Write this as text. Put it in quotes if it holds a colon or starts with a bracket.",
    "int_parsing": "Write a whole number.",
    "float_parsing": "Write a number, such as 0.5.",
    "too_short": "Give at least one, or leave the setting out.",
    "string_too_short": "This cannot be blank.",
}
_LIMITS = {
    "greater_than": "Enter more than {:,g}.",
    "greater_than_equal": "Enter {:,g} or more.",
    "less_than": "Enter less than {:,g}.",
    "less_than_equal": "Enter {:,g} or less.",
    "string_too_long": "Use at most {:,} characters.",
}

Key = tuple[str | int, ...]


def load_spec(path: Path) -> Spec:
    return parse_spec(spec_text(path), path)


def spec_text(path: Path) -> str:
    """A folder with no spec of its own has the settings that `jurybox.evaluate` was last given."""
    for file in (path, *([path.parent / GIVEN_SPEC] if path.name == SPEC_FILE else [])):
        if file.exists():
            return read_text(file, MEGABYTE)
    raise JuryboxError(f"There is no {path}. Go to your project's folder, or start one with: jurybox init")


def has_spec(folder: Path) -> bool:
    return (folder / SPEC_FILE).exists() or (folder / GIVEN_SPEC).exists()


def parse_spec(text: str, path: Path) -> Spec:
    """Parse a spec as if its text were saved at `path`."""
    reader = _Reader(path.name)
    data = reader.read(text)
    if not isinstance(data, dict):
        raise JuryboxError(f"{path.name} must hold settings, starting with `name: my-project`.")
    return build_spec(data, path, reader.place)


def build_spec(data: dict[str, Any], path: Path, place: Callable[[Key], str]) -> Spec:
    """Read the files that the settings name, and validate them. `place` says where a wrong setting stands."""
    cross_targets(data)
    for holder, key in prompts(data):
        if _FILE_NAME.fullmatch(name := holder[key]) and not PROMPT_FILE.fullmatch(name):
            raise JuryboxError(f"The prompt `{name}` looks like a file's name. A prompt file must end in .md or .txt.")
    characters = 0
    for holder, key in list(prompt_files(data)):  # Read now, so that a run stores the prompts' text.
        name = holder[key]
        holder[key] = read_text(resolve(path.parent, name), MEGABYTE)
        check_front_matter(holder[key], name)
        if (characters := characters + len(holder[key])) > MAX_CHARACTERS:
            raise JuryboxError(
                f"{path.name}'s prompt files are over the limit of {MAX_CHARACTERS:,} characters in all."
            )
    if isinstance(data.get("personas"), str):
        data["personas"] = read_personas(resolve(path.parent, data["personas"]))
    try:
        return Spec.model_validate(data)
    except ValidationError as error:
        problems = _problems([each for each in error.errors() if each["type"] != "default_factory_not_called"])
        invalid = InvalidSpec("\n".join(f"{place(key)}: {fix}" for key, fix in problems))
        invalid.mistakes = problems
        raise invalid from None


def read_yaml(text: str, name: str) -> Any:
    """Read YAML by the same rules as a spec."""
    return _Reader(name).read(text)


def _problems(errors: list[ErrorDetails]) -> list[tuple[Key, str]]:
    """One for each setting. A setting of several types fails as each, and the error that got furthest says most."""
    found: dict[Key, list[tuple[int, str]]] = {}
    for error in errors:
        key, fix = _key_and_fix(error)
        found.setdefault(key, []).append((len(error["loc"]), fix))
    return [(key, max(fixes, key=itemgetter(0))[1]) for key, fixes in found.items()]


def _key_and_fix(error: ErrorDetails) -> tuple[Key, str]:
    key = error_key(error)
    for union in _UNIONS.intersection(key):
        key = key[: key.index(union) + 1]
    if limit := _LIMITS.get(error["type"]):
        return key, limit.format(*error["ctx"].values())
    fix = _FIXES.get(error["type"], error["msg"].rstrip(".?") + ("?" if error["msg"].endswith("?") else "."))
    return key, fix


@lru_cache(16)  # The web app reads the spec for every page.
def _compose(text: str, name: str) -> Node | None:
    # YAML 1.2, because 1.1 does not allow a question mark inside braces.
    root: Node | None = with_limits(YAML(typ="safe", pure=True), name).compose(text)
    refuse_cut_text(root, text, name)
    return root


class _Reader:
    """Reads YAML strictly and records each line number: `no` and `1.10` stay text, and a repeated key is an error."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lines: dict[Key, int] = {}

    def read(self, text: str) -> Any:
        text = with_paths_quoted(normalise_spaces(text))
        try:
            root = _compose(text, self._name)
            return root and self._value(root, ())
        except MarkedYAMLError as error:
            marks = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
            # The library's own message quotes the line, which may hold a secret.
            raise JuryboxError(
                f"{self._name}, line {' to '.join(map(str, marks))} is not valid YAML: {error.problem}. Indent with "
                "spaces, and put straight quotes around text that holds `: `, ` #`, `{` or `[`."
            ) from None
        except YAMLError as error:
            raise JuryboxError(f"{self._name} is not valid YAML: {error}") from None
        except RecursionError:
            raise JuryboxError(f"{self._name} is nested too deeply, or refers to itself.") from None

    def place(self, key: Key) -> str:
        line = next((self._lines[key[:end]] for end in range(len(key), 0, -1) if key[:end] in self._lines), None)
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        return ", ".join(filter(None, [self._name, f"line {line}" if line else "", path and f"`{path}`"]))

    def _value(self, node: Node, key: Key) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*key, position)) for position, item in enumerate(node.value)]
        assert isinstance(node, ScalarNode)
        if "prompt" in key:
            check_front_matter(node.value, f"{self.place(key)}: the prompt")
        if node.style is None and not _JSON_SETTINGS.isdisjoint(key) and _JSON_LITERAL.fullmatch(node.value):
            return json.loads(node.value.lower())
        return None if str(node.tag).endswith(":null") and "labels" not in key[:-1] else storable(node.value)

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name_node, value in node.value:
            if not isinstance(name_node, ScalarNode):
                raise JuryboxError(f'{self.place(key)}: Put a placeholder in quotes, such as "{{{{input}}}}".')
            name = canonical_name(storable(name_node.value).strip(), key)
            self._lines[(*key, name)] = name_node.start_mark.line + 1
            if name in own:
                raise JuryboxError(f"{self.place((*key, name))}: This is given twice. Keep one.")
            if str(name_node.tag).endswith(":merge") and isinstance(value, MappingNode):
                merged |= self._value(value, key)
            elif node.flow_style and " " in name and value.value == "":
                raise JuryboxError(f"{self.place((*key, name))}: Inside braces, put text with a comma in quotes.")
            else:
                own[name] = self._value(value, (*key, name))
        return merged | own
