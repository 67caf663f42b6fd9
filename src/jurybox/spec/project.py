"""The top-level settings of a project, and the checks between them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from jurybox.errors import JuryboxError, NotFound, suggestion
from jurybox.files.limits import MAX_ROWS
from jurybox.files.reading import Reading
from jurybox.files.tables import column_key
from jurybox.spec.base import ONE_OR_MORE, SWITCH, Name, Names, Settings, setting_error
from jurybox.spec.checks import CHECKS, Checks
from jurybox.spec.generation import GenerationSettings, Persona
from jurybox.spec.models import JudgeSettings, ModelSettings
from jurybox.spec.presets import OVERALL, OVERALL_RUBRIC, SOURCE_PRESETS
from jurybox.spec.rubrics import Rubric
from jurybox.spec.search import SearchService, read_knowledge
from jurybox.spec.simulation import Simulation
from jurybox.spec.targets import TargetSettings, read_target
from jurybox.spec.variants import MOST_VARIANTS
from jurybox.text import fold

MAIN_SET, MATCHER = "main", "match"
OF_A_RUN = "of a run"
"""The context for validating a run's spec, whose judges and checks may name rubrics that the run left out."""
_NOT_EMPTY = {"name": "not_empty", "criteria": "Is there any text in the answer?", "regex": r"\S"}
_BUILTIN_PRESETS = "Built-in judges take only the presets `accuracy` and `answered`"


def _named_judges(judges: Any) -> Any:
    """Judges given as a plain list are named after their models."""
    listed = [judges] if isinstance(judges, str) else judges
    if not isinstance(listed, list):
        return judges
    named = {judge.partition(":")[2] or judge: judge for judge in listed if isinstance(judge, str)}
    if len(named) < len(listed):
        raise setting_error(
            "Give each judge a name of its own, such as `mini: openai:gpt-5-mini`, with no dash before it."
        )
    return named


def default_rubrics(judges: dict[str, JudgeSettings]) -> list[Any]:
    """Accuracy, and `answered` unless the judges were set up for accuracy alone. Recorded scores get `overall`."""
    if any(each.column and not each.rubrics for each in judges.values()):
        return (
            [OVERALL_RUBRIC, *default_rubrics({})]
            if any(each.builtin for each in judges.values())
            else [OVERALL_RUBRIC]
        )
    able = [each for each in judges.values() if each.rubrics is None or "answered" in each.rubrics]
    # A function, a check, or one prompt for every rubric, was written with accuracy in mind.
    written = any(each.function or each.checks or isinstance(each.prompt, str) for each in able)
    suited = any(each.votes_on("answered") for each in able) and not written
    return ["accuracy", "answered"] if suited else ["accuracy"]


Share = Annotated[float, Field(ge=0, le=1)]


class Gate(Settings):
    """The rules of `jurybox check`."""

    min: dict[Name, Share] = {}
    min_corrected: dict[Name, Share] = {}
    baseline: str | None = None
    trust: str | None = None
    max_failed: Share = 0
    max_empty: Share = 0.5
    always: Names = []


class Spec(Settings):
    name: Name
    id: Name | None = Field(None, exclude=True)
    """It is left out of a run's copy of the spec, because it decides no result."""
    about: str = ""
    audience: str = ""
    knowledge: Annotated[list[str | SearchService], BeforeValidator(read_knowledge)] = []
    include: Annotated[list[str], ONE_OR_MORE] = []
    embeddings: Literal["builtin", "none"] | None = None
    cases: str | list[str] | None = None
    cases_from: str = ""
    columns: dict[Name, Annotated[str, Field(min_length=1)]] = {}
    sample: int | None = Field(None, ge=1, le=MAX_ROWS)
    since: str | None = None
    until: str | None = None
    """`columns`, `sample`, `since` and `until` choose what is read from the files of the main set."""
    variant: str | None = None
    """Which prompt or model to take from results that have several. By default each gets a run."""
    redact: bool | None = None
    """Whether personal details are masked. By default they are in traces, and nowhere else."""
    sets: dict[Name, str] = {}
    target: Annotated[TargetSettings | None, BeforeValidator(read_target)] = None
    targets: dict[Name, Annotated[TargetSettings, BeforeValidator(read_target)]] = Field({}, max_length=MOST_VARIANTS)
    """Variants of the application. In the spec that a run stores, this holds only the run's own, which is `target`."""
    judges: Annotated[dict[Name, JudgeSettings], BeforeValidator(_named_judges)] = Field(
        {"builtin": "builtin:jury"},
        validate_default=True,
    )
    rubrics: Annotated[list[Rubric], ONE_OR_MORE] = Field(
        default_factory=lambda earlier: default_rubrics(earlier.get("judges", {})),
        min_length=1,
        validate_default=True,
    )
    writer: ModelSettings | None = None
    simulation: Annotated[Simulation | None, SWITCH] = None
    locale: str | None = None
    personas: list[Persona] = []
    generation: GenerationSettings = GenerationSettings()
    check: Gate = Gate()
    repeats: int = Field(1, ge=1, le=100)
    seed: int = 0
    review: Literal["blind", "assisted"] = "blind"
    review_sample: Literal["weighted", "equal"] = "weighted"
    review_overlap: Share = 0
    margin: float = Field(0.05, gt=0, lt=0.5)
    max_cost: float | None = Field(None, ge=0)
    tracing: bool = False

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        """Rubrics that only match need no judge, not even the default ones."""
        rubrics = data.get("rubrics") if isinstance(data, dict) else None
        only_match = isinstance(rubrics, list) and all(
            isinstance(each, dict) and any(each.get(name) is not None for name in ("match", *CHECKS))
            for each in rubrics
        )
        return {**data, "judges": data.get("judges") or {}} if only_match else data

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if info.context == OF_A_RUN:
            return self
        names = [rubric.name for rubric in self.rubrics]
        if self.target and self.targets and list(self.targets.values()) != [self.target]:
            raise setting_error("Give either `target` or `targets`.", "targets")
        if MAIN_SET in self.sets:
            raise setting_error("The main set is given by `cases`. Choose another name.", "sets", MAIN_SET)
        if self.writer and self.writer.provider == "builtin":
            raise setting_error("A built-in judge cannot write. Name a chat model, such as `openai:gpt-5`.", "writer")
        if len({column_key(persona.name) for persona in self.personas}) < len(self.personas):
            raise setting_error("Two personas have the same name. Rename one.", "personas")
        if MATCHER in self.judges:
            raise setting_error("This name is kept for rubrics with `match`. Choose another.", "judges", MATCHER)
        for setting in ("min", "min_corrected"):
            for name in getattr(self.check, setting):
                if name not in names:
                    raise setting_error(
                        f"This is not one of the rubrics. {suggestion(name, names)}", "check", setting, name
                    )
        for name, judge in self.judges.items():
            for key, listed in (("rubrics", judge.rubrics), ("prompt", judge.prompt), ("votes", judge.votes)):
                for rubric_name in listed if isinstance(listed, list | dict) else []:
                    if rubric_name not in names:
                        problem = f"`{rubric_name}` is not one of the rubrics. {suggestion(rubric_name, names)}"
                        raise setting_error(problem, "judges", name, key)
            judged = [each for each in self.rubrics if name in self.judges_of(each)]
            for rubric in judged:
                try:
                    rubric.with_prompt(judge.prompt_for(rubric.name))
                except JuryboxError as error:
                    raise setting_error(str(error), "judges", name, "prompt") from None
            if not judged and "judges" in self.model_fields_set:
                hint = f" {_BUILTIN_PRESETS}." if judge.builtin else ""
                raise setting_error(f"This judge has no rubric to judge.{hint} Add one, or remove it.", "judges", name)
        for position, rubric in enumerate(self.rubrics):
            if column_key(rubric.name) in map(column_key, names[:position]):
                raise setting_error(f"Two rubrics are named `{rubric.name}`. Rename one.", "rubrics", position)
            if not self.judges_of(rubric) and rubric.name != OVERALL:  # The cases may bring its judges.
                raise setting_error(
                    f"No judge takes `{rubric.name}`. {_BUILTIN_PRESETS}, so add a "
                    "chat model under `judges`, such as `mini: openai:gpt-5-mini`. Or remove the rubric.",
                    "rubrics",
                    position,
                )
        return self

    @property
    def document_paths(self) -> list[str]:
        """The files and folders under `knowledge`."""
        return [each for each in self.knowledge if isinstance(each, str)]

    @property
    def search(self) -> SearchService | None:
        return next((each for each in self.knowledge if isinstance(each, SearchService)), None)

    def judges_of(self, rubric: Rubric) -> dict[str, JudgeSettings]:
        if rubric.match:
            return {MATCHER: JudgeSettings.model_construct(model="builtin:match")}
        return {
            name: judge
            for name, judge in self.judges.items()
            if (judge.rubrics is None or rubric.name in judge.rubrics)
            and (rubric.preset in SOURCE_PRESETS or not judge.builtin)
            and not (rubric.pairwise and (judge.checks or judge.column))
        }

    def checks_of(self, rubric: Rubric) -> dict[str, Checks]:
        """By judge, the checks that decide the rubric or sit on its jury."""
        if rubric.checks:
            return {MATCHER: rubric}
        return {name: judge for name, judge in self.judges_of(rubric).items() if judge.checks}

    def for_variant(self, written: str) -> "Spec":
        """The spec with one of its `targets` as the target."""
        for name, target in self.targets.items():
            if fold(name) == fold(written):
                return self.model_copy(update={"target": target, "targets": {name: target}})
        hint = suggestion(written, self.targets) if self.targets else "The settings file has no `targets`."
        raise NotFound(f"There is no target `{written}`. {hint}")

    def for_answers(self, pairs: bool) -> "Spec":
        """The spec with only the rubrics that suit a run of pairs, or a run of single answers.

        Every run has a rubric, so single answers that would have none are checked for being empty.
        """
        rubrics = [each for each in self.rubrics if each.pairwise == pairs]
        if not pairs:
            return self.model_copy(update={"rubrics": rubrics or [Rubric.model_validate(_NOT_EMPTY)]})
        if not rubrics:
            raise JuryboxError("This run holds pairs of answers, and the spec has no rubric with `pairwise: true`.")
        return self.without_target().model_copy(update={"rubrics": rubrics})

    def without_target(self) -> "Spec":
        """The spec for a run whose answers are already there."""
        return self.model_copy(update={"target": None, "targets": {}, "simulation": None, "repeats": 1})

    @property
    def pairwise_rubrics(self) -> list[Rubric]:
        return [each for each in self.rubrics if each.pairwise]

    @property
    def reads_pairs(self) -> bool:
        """Whether the cases' `output_a` and `output_b` are answers to compare. Otherwise they are tags."""
        return bool(self.pairwise_rubrics) and not self.every_target

    def reading(self, set_name: str = MAIN_SET) -> Reading:
        chosen = (
            self.model_dump(include={"columns", "sample", "since", "until", "variant"}) if set_name == MAIN_SET else {}
        )
        scores = [(each.column, each.reason) for each in self.judges.values() if each.column]
        return Reading(self.reads_pairs, bool(self.simulation), seed=self.seed, scores=scores, **chosen)

    @property
    def every_target(self) -> list[TargetSettings]:
        return [self.target] if self.target else list(self.targets.values())

    def own_prompts(self, rubric: Rubric) -> dict[str | None, str]:
        """The prompts that replace the rubric's standard one, by judge. The one that they share is under None."""
        found: dict[str | None, str | None] = {None: rubric.prompt}
        found |= ((name, each.prompt_for(rubric.name)) for name, each in self.judges_of(rubric).items())
        return {judge: text for judge, text in found.items() if text}

    def judges_named(self, rubric: str) -> dict[str, JudgeSettings]:
        """The judges of the rubric with this name, if there is one."""
        return next((self.judges_of(each) for each in self.rubrics if each.name == rubric), {})

    def with_a_vote(self, rubric: str, judges: dict[str, JudgeSettings]) -> list[str]:
        """Which of a run's judges of a rubric may vote today. One that this spec lacks goes by the run's settings."""
        today = self.judges_named(rubric)
        return [name for name, judge in judges.items() if today.get(name, judge).votes_on(rubric)]

    def rubric(self, name: str) -> Rubric:
        for rubric in self.rubrics:
            if column_key(rubric.name) == column_key(name):
                return rubric
        raise NotFound(f"There is no rubric `{name}`. {suggestion(name, (each.name for each in self.rubrics))}")

    @property
    def identity(self) -> str:
        """What the store knows the project by."""
        return self.id or self.name

    @property
    def case_files(self) -> list[str]:
        """Those of the main set."""
        return list(dict.fromkeys(filter(None, self.cases if isinstance(self.cases, list) else [self.cases])))

    @property
    def judged_rubrics(self) -> list[Rubric]:
        """The rubrics without `match`. Judges decide these, so reviewers label them."""
        return [each for each in self.rubrics if not each.match]

    @property
    def code(self) -> set[str]:
        """The functions, plugins and commands that the spec would run."""
        named = (
            getattr(each, setting, None) for each in self.every_target for setting in ("function", "plugin", "start")
        )
        judging = [each.function for each in self.rubrics] + [each.function for each in self.judges.values()]
        return {each if isinstance(each, str) else " ".join(each) for each in (*named, *judging) if each}

    @property
    def writing_model(self) -> ModelSettings | None:
        return self.writer or next((judge for judge in self.judges.values() if judge.is_chat), None)

    def for_writing(self, own: ModelSettings | None = None) -> ModelSettings | None:
        """The given model or else the writer. The default temperature of 0 suits judges, and would make texts alike."""
        if (settings := own or self.writing_model) is None:
            return None
        chosen = own or self.writer
        fields: dict[str, Any] = {name: getattr(settings, name) for name in ModelSettings.model_fields}
        keeps = chosen and "temperature" in chosen.model_fields_set
        return ModelSettings.model_construct(**fields if keeps else {**fields, "temperature": None})

    @property
    def played_simulation(self) -> Simulation | None:
        """The simulation, naming the model that plays its users."""
        settings = self.simulation
        return settings and settings.model_copy(update={"user": self.for_writing(settings.user)})

    @property
    def uses_embeddings(self) -> bool:
        """A project that has only the overlap judge needs no download at all."""
        if self.embeddings:
            return self.embeddings == "builtin"
        return any(judge.is_chat or judge.model in ("builtin:jury", "builtin:nli") for judge in self.judges.values())
