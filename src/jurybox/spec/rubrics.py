"""A rubric: what "good" means, and how an outcome becomes a score."""

from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from jurybox.errors import JuryboxError, suggestion
from jurybox.files.tables import column_key
from jurybox.pairs import FIRST, SECOND, TIE, A, B
from jurybox.spec.base import FUNCTION_NAME, Name, Names, setting_error
from jurybox.spec.checks import CHECKS, Checks, checks_in, criteria_of
from jurybox.spec.components import Components, split_prompt
from jurybox.spec.presets import PRESETS
from jurybox.text import digest, fold

CANNOT_JUDGE = "cannot judge"
_SHEET_COLUMNS = {
    *("run", "case", "repeat", "set", "input", "output", "note", "reviewer", "rubric", "verdict", "human"),
    *("earlier turns", "reference answer", "source passages", "passages for the question", "retrieved context"),
    *("first answer", "second answer"),
}

MATCHED, MISMATCHED = "pass", "fail"
CHECKED = "checks"
_MATCHES = "Does the answer match the reference?"
_WHICH_IS_BETTER = "Which answer is better for the user?"
_NO_SCALE = "Components add up to a rating, so the rubric needs a `scale`, and no `labels`."

Outcome = str | float


def _total_points(components: Any) -> float:
    try:
        return sum(float(each["points"]) for each in components)
    except (TypeError, KeyError, ValueError):  # The components' own check says what is wrong.
        return 1


def _is_true(setting: Any) -> bool:
    try:
        return bool(setting) and TypeAdapter(bool).validate_python(setting)
    except ValidationError:  # The setting's own check says what is wrong.
        return False


class Rubric(Checks):
    name: Name
    criteria: str = Field(min_length=1)
    labels: list[Name] = []
    passing: Names = []
    scale: tuple[float, float] | None = None
    pass_mark: float | None = None
    components: Components = []
    trust: float = Field(0.6, gt=0, lt=1)
    prompt: str | None = None
    """Guidance for every chat judge that has none of its own."""
    match: str | None = None
    """What decides it with no judge: `exact`, `json`, `module:function`, or `checks` for `contains` and the like."""
    preset: Literal["accuracy", "answered", "correctness", "retrieval", "solved", "empathy", "verbosity"] | None = None
    knowledge: bool = False
    """Whether the judges of a user's own rubric are shown the passages that bear on the question."""
    pairwise: bool = False
    """Whether it asks which of two answers is better. Its score is how often B is, with a tie as a half."""

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            if fold(data) not in PRESETS:
                raise setting_error(
                    f"`{data}` is not a preset. {suggestion(data, PRESETS)} "
                    "For a rubric of your own, write {name: ..., criteria: ...}."
                )
            data = {"name": fold(data)}
        if not isinstance(data, dict):
            return data
        if _is_true(data.get("pairwise")):
            return {"criteria": _WHICH_IS_BETTER, "labels": [A, B, TIE], "passing": [B], **data}
        if checks := checks_in(data):
            data = {"criteria": criteria_of(checks), **data, "match": data.get("match") or CHECKED}
        if data.get("match"):
            return {"criteria": _MATCHES, "labels": [MATCHED, MISMATCHED], "passing": [MATCHED], **data}
        preset = data.get("preset") or (None if "criteria" in data else fold(str(data.get("name"))))
        if isinstance(preset, str) and preset in PRESETS:
            return {"name": preset, **PRESETS[preset], **data, "preset": preset}
        if data.get("components") and data.get("labels") is None and data.get("scale") is None:
            data = {**data, "scale": [0, _total_points(data["components"])]}
        if data.get("labels") is None and data.get("scale") is None:
            data = {**data, "labels": ["pass", "fail"]}
        if data.get("passing") is None and isinstance(data.get("labels"), list):
            data = {**data, "passing": [label for label in data["labels"] if fold(str(label)) == "pass"]}
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if column_key(self.name) in _SHEET_COLUMNS:
            raise setting_error(f"`{self.name}` is also a column of the sample sheet. Choose another name.", "name")
        others = self.preset or self.match or self.checks or self.scale or self.components
        if self.pairwise and (others or (self.labels, self.passing) != ([A, B, TIE], [B])):
            raise setting_error(
                "A pairwise rubric takes `criteria`, and no labels, scale, preset or check.", "pairwise"
            )
        if self.preset and (self.scale or self.labels != PRESETS[self.preset]["labels"]):
            raise setting_error("A preset's outcomes are fixed. For your own, give `criteria` and no `preset`.")
        if self.knowledge and (not self.reads_goal or self.match):
            raise setting_error(
                "This is for `solved`, or a rubric with criteria of your own, which a judge reads.", "knowledge"
            )
        if self.match:
            self._check_match(self.match)
        if self.scale:
            self._check_scale(*self.scale)
        else:
            self._check_labels()
        if self.components and not self.scale:
            raise setting_error(_NO_SCALE, "components")
        try:
            self.with_prompt(None)
        except JuryboxError as error:
            raise setting_error(str(error), "prompt") from None
        return self

    def with_prompt(self, prompt: str | None) -> "Rubric":
        """Return the rubric with a judge's own prompt applied, split into `components` and the guidance."""
        components, guidance = split_prompt(prompt or self.prompt or "")
        if components and not self.scale:
            raise JuryboxError(_NO_SCALE)
        changes = {
            "prompt": guidance.strip() or None,
            "components": self.components if components is None else components,
        }
        return self.model_copy(update=changes)

    def rating_for(self, points: float) -> float:
        """The components' total, on the rubric's scale."""
        assert self.scale
        low, high = self.scale
        return round(low + (high - low) * points / sum(each.points for each in self.components), 10)

    def _check_match(self, match: str) -> None:
        if bool(self.checks) != (match == CHECKED):
            raise setting_error(f"Give either `match`, or one of {', '.join(CHECKS)}.", "match")
        if match not in ("exact", "json", CHECKED) and not FUNCTION_NAME.fullmatch(match):
            raise setting_error("Write `exact`, `json` or `module:function`.", "match")
        if (
            self.preset
            or self.scale
            or self.prompt
            or (self.labels, self.passing) != ([MATCHED, MISMATCHED], [MATCHED])
        ):
            raise setting_error(
                "A rubric with `match` or a check passes or fails, and takes no labels, scale, preset or prompt."
            )

    def _check_scale(self, low: float, high: float) -> None:
        if self.labels or self.passing:
            raise setting_error("Give either `labels` and `passing`, or `scale` and `pass_mark`.")
        if low >= high:
            raise setting_error("The worst rating must be below the best, as in 1 to 5.", "scale")
        if self.pass_mark is not None and not low < self.pass_mark <= high:
            raise setting_error(f"The lowest passing rating must be above {low:g} and at most {high:g}.", "pass_mark")

    def _check_labels(self) -> None:
        folded = {fold(label) for label in self.labels}
        if len(folded) < max(len(self.labels), 2) or CANNOT_JUDGE in folded:
            raise setting_error(f"Give two or more different labels, other than `{CANNOT_JUDGE}`.", "labels")
        if self.pass_mark is not None:
            raise setting_error("This goes with `scale`. With labels, use `passing`.", "pass_mark")
        if not self.passing:
            raise setting_error(f"Say which label passes, such as `passing: {self.labels[0]}`.", "passing")
        for label in self.passing:
            if fold(label) not in folded:
                raise setting_error(f"`{label}` is not one of the labels. {suggestion(label, self.labels)}", "passing")
        if folded == set(map(fold, self.passing)):
            raise setting_error("At least one label must fail.", "passing")

    @property
    def checks_claims(self) -> bool:
        return self.preset == "accuracy"

    @property
    def checks_question(self) -> bool:
        return self.preset == "answered"

    @property
    def reads_question_passages(self) -> bool:
        return self.checks_question or self.knowledge

    @property
    def reads_sources(self) -> bool:
        """Whether it is judged against passages that Jurybox retrieves."""
        return self.checks_claims or self.reads_question_passages

    @property
    def reads_context(self) -> bool:
        """Whether its judges and reviewers are shown all that the application retrieved."""
        return self.preset in (None, "retrieval")

    @property
    def reads_goal(self) -> bool:
        """Whether its judges are shown what the user came for, and any reference."""
        return self.preset in (None, "solved")

    @property
    def needs_reference(self) -> bool:
        return self.match in ("exact", "json") or self.preset in ("correctness", "retrieval")

    @property
    def function(self) -> str | None:
        """The name of the user's function that decides it."""
        return self.match if self.match and ":" in self.match else None

    @property
    def version(self) -> str:
        """Changes with the question that is asked, and not with what counts as a pass."""
        return digest(
            " ".join(self.criteria.split()),
            sorted(map(fold, self.labels)),
            self.scale,
            *filter(None, [self.match, self.checks, self.pairwise]),
        )

    @property
    def as_shown(self) -> "Rubric":
        """The rubric as judges and reviewers are asked it. In a pair, they choose by position."""
        return self.model_copy(update={"labels": [FIRST, SECOND, TIE], "passing": []}) if self.pairwise else self

    @property
    def passing_labels(self) -> frozenset[str]:
        """In the form in which two rubrics' are compared."""
        return frozenset(map(fold, self.passing))

    @property
    def failing(self) -> list[str]:
        return [label for label in self.labels if not self.passes(label)]

    @property
    def lowest_pass(self) -> float:
        low, high = self.scale or (0, 1)
        return (low + high) / 2 if self.pass_mark is None else self.pass_mark

    @property
    def allowed(self) -> str:
        """The outcomes, in words."""
        if self.scale:
            return f"a rating from {self.scale[0]:g} to {self.scale[1]:g} (higher is better)"
        return ", ".join(self.labels)

    def label(self, text: str) -> str | None:
        """The label that the text names, whole and in any case."""
        return next((label for label in self.labels if fold(label) == fold(text)), None)

    def outcome_for(self, passes: bool) -> Outcome:
        """For a judge that says only yes or no: the first label of that kind, or that end of the scale."""
        if self.scale:
            return self.scale[passes]
        return str(self.label(self.passing[0])) if passes else self.failing[0]

    def passes(self, outcome: Outcome) -> bool:
        if isinstance(outcome, str):
            return any(fold(outcome) == fold(label) for label in self.passing)
        return outcome >= self.lowest_pass

    def score(self, outcome: Outcome) -> float:
        """From 0 to 1: a rating rescaled, or 1 for a passing label. A pair's tie is a half."""
        if self.pairwise and outcome == TIE:
            return 0.5
        if self.scale is None:
            return float(self.passes(outcome))
        low, high = self.scale
        return (float(outcome) - low) / (high - low)


def outcome_text(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else f"{outcome:g}"
