"""The personas and cases that a project has, from its files and from its store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from jurybox.errors import JuryboxError
from jurybox.files.cases import TrafficSample, read_case_files, traffic_of
from jurybox.files.logs.detection import holds_traces
from jurybox.files.logs.sources import files_of
from jurybox.files.spool import Spool
from jurybox.files.tables import column_key
from jurybox.knowledge.passages import Passage, passage_key
from jurybox.knowledge.quotes import find_quote
from jurybox.progress import Progress
from jurybox.project.documents import pin_documents, stored_passages
from jurybox.project.masking import masked
from jurybox.project.project import Project
from jurybox.records import Case, Traffic, default_id
from jurybox.remedies import Remedy
from jurybox.spec.generation import Persona
from jurybox.spec.project import MAIN_SET
from jurybox.store.deletion import erasure_key
from jurybox.store.drafts import Draft, DraftStatus
from jurybox.text import count, digest, fold

_CASE_FIELDS = [each.name for each in fields(Case) if each.name not in ("id", "goal", "input_varies")]
_NAMED = 10

AWAITING_APPROVAL = "Not used, awaiting approval"


def persona_draft(persona: Persona, status: DraftStatus, author: str, origin: str) -> Draft:
    content = persona.model_dump()
    return Draft("persona", "p" + digest(content)[:7], status, {**content, "origin": origin}, author)


def persona_of(draft: Draft) -> Persona:
    return Persona(**{name: draft.content[name] for name in Persona.model_fields})


def case_draft(case: Case, status: DraftStatus, author: str, sets: list[str], **extra: Any) -> Draft:
    content = {name: getattr(case, name) for name in _CASE_FIELDS} | ({"goal": case.goal} if case.goal else {})
    content |= {"input": ""} if case.input_varies else {}
    blank = {"sets": sets, "quotes": [], "passages": [], "warning": ""}
    return Draft("case", case.id or default_id(case), status, content | blank | extra, author)


def case_of(draft: Draft) -> Case:
    return Case(draft.key, **{name: draft.content[name] for name in _CASE_FIELDS}, goal=draft.content.get("goal"))


def case_to_run(project: Project, draft: Draft) -> Case:
    """A case that was imported before the project simulated users has its goal as a tag."""
    case = case_of(draft)
    name = next((name for name in case.tags if column_key(name) == "goal"), None)
    if case.goal or name is None or not project.spec.simulation:
        return case
    return replace(
        case, goal=case.tags[name] or None, tags={key: text for key, text in case.tags.items() if key != name}
    )


def approved_personas(project: Project) -> list[Persona]:
    """A persona in the spec replaces a stored one with the same name."""
    stored = [persona_of(each) for each in project.drafts.load("persona") if each.status == "approved"]
    return list({fold(each.name): each for each in [*stored, *project.spec.personas]}.values())


def set_files(project: Project) -> dict[str, list[str]]:
    named = {MAIN_SET: project.spec.case_files} | {name: [file] for name, file in project.spec.sets.items() if file}
    return {name: files for name, files in named.items() if files}


def set_paths(project: Project, name: str) -> list[Path]:
    """A server's project can read nothing outside its folder, whatever a pattern or a link leads to."""
    paths, folder = list(map(project.path, set_files(project).get(name, []))), project.folder.resolve()
    for path in paths if project.confined else []:
        if not all(each.resolve().is_relative_to(folder) for each in files_of(path)):
            raise JuryboxError(f"`{path.name}` leads outside the project. Upload the files, and give their names.")
    return paths


def input_files(project: Project) -> list[Path]:
    """The files of every set."""
    return [project.path(file) for files in set_files(project).values() for file in files]


def draws_traffic(project: Project) -> bool:
    """Whether the main set is a sample of traffic. It reads no more than the start of a file."""
    if project.given_cases is not None:
        return isinstance(project.given_cases, TrafficSample)
    files = set_paths(project, MAIN_SET)
    return bool(files) and (project.spec.reading().selects or any(map(holds_traces, files)))


def file_sets(project: Project, progress: Progress) -> dict[str, Sequence[Case]]:
    """Each set that comes from files, with personal details masked if they are to be."""
    given = {} if project.given_cases is None else {MAIN_SET: project.given_cases}
    sets = given | {
        name: read_case_files(set_paths(project, name), progress.tell, name, project.spec.reading(name))
        for name in set_files(project)
        if name not in given
    }
    return {name: masked(project, cases) for name, cases in sets.items()}


def note_on(lead: str, names: Sequence[str]) -> list[str]:
    """Return one note that lists the first few names, or no note if there are none."""
    more = f", and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
    return [f"{lead}: {', '.join(names[:_NAMED])}{more}."] if names else []


def note_without_set(drafts: Iterable[Draft]) -> list[str]:
    keys = [each.key for each in drafts if each.status == "approved" and not each.content["sets"]]
    return note_on(f"Approved, but in no set and so in no run. To use them, add them to `{MAIN_SET}`", keys)


def outdated(drafts: Iterable[Draft], passages: Sequence[Passage]) -> list[str]:
    """Return the ids of the cases with a quote that is no longer in its document."""
    # Whole documents are searched, since an edit elsewhere can move a passage's end into the middle of a quote.
    texts: dict[str, str] = defaultdict(str)
    for passage in passages:
        texts[passage.source] += f"{passage.text}\n"
    # Searching is slow, and needless where a case's passages have not changed.
    keys = set(map(passage_key, passages))
    return [
        each.key
        for each in drafts
        if not keys.issuperset(each.content["passages"])
        and not all(find_quote(one["quote"], [texts[one["source"]]]) for one in each.content["quotes"])
    ]


class CaseSets(NamedTuple):
    sets: dict[str, Sequence[Case]]
    """The main set is first."""
    notes: list[str]
    """On cases that are not used."""
    traffic: Traffic | None = None
    """What the main set was drawn from, if it is real traffic."""


def case_sets(project: Project, progress: Progress) -> CaseSets:
    """Return a new run's sets. A set with a file ignores the store."""
    from_files, drafts = file_sets(project, progress), project.drafts.load("case")
    stored = defaultdict(list)
    for draft in drafts:
        for name in draft.content["sets"] if draft.status == "approved" else []:
            stored[name].append(case_to_run(project, draft))
    stored.update({name: list(masked(project, cases)) for name, cases in stored.items()})
    notes = []
    for name, cases in from_files.items():
        ids = {case.id for case in cases}
        if unused := sum(case.id not in ids for case in stored.pop(fold(name), [])):
            setting = "cases" if name == MAIN_SET else f"sets.{name}"
            notes.append(f"Not used, since the setting `{setting}` names a file: {count(unused, 'approved case')}.")
    # A copy uses its original's current recorded answers. Otherwise a case that failed once would always fail.
    copied = {case.id for cases in stored.values() for case in cases}
    main = from_files.get(MAIN_SET, [])
    traffic = traffic_of(main)
    originals = {case.id: case for case in (main if copied and not traffic else []) if case.id in copied}
    for cases in stored.values():
        for at, case in enumerate(cases):
            if case.id in originals and originals[case.id].version == case.version:
                cases[at] = originals[case.id]
    sets: dict[str, Sequence[Case]] = {MAIN_SET: [], **from_files, **stored}
    if erased := project.deletions.erased():
        gone = {each.id for cases in sets.values() for each in cases if erasure_key(each.id, each.version) in erased}
        sets = {name: Spool(each for each in cases if each.id not in gone) for name, cases in sets.items()}
        # A note is stored with the run, so it does not name them.
        notes += [f"Left out, having been erased: {count(len(gone), 'case')} that your files still have."] * bool(gone)
    waiting = sum(each.status == "draft" for each in drafts)
    if not sets[MAIN_SET] and not drafts:
        raise JuryboxError("There are no cases.", Remedy.ADD_CASES)
    if not sets[MAIN_SET]:
        problem = " ".join(["No case is approved for the main set.", *note_without_set(drafts)])
        raise JuryboxError(problem, Remedy.APPROVE_CASES)
    used = {case.id for cases in sets.values() for case in cases}
    notes += _note_outdated(project, [each for each in drafts if each.key in used and each.content["quotes"]])
    notes += note_without_set(each for each in drafts if each.key not in used)
    if waiting:
        notes.append(f"{AWAITING_APPROVAL}: {count(waiting, 'case')}.")
    return CaseSets(sets, notes, traffic)


def _note_outdated(project: Project, quoting: Sequence[Draft]) -> list[str]:
    if not (quoting and project.spec.document_paths):
        return []
    try:
        documents, _ = pin_documents(project, Progress())
    except JuryboxError as error:
        # A run whose rubrics need no documents can go on without them.
        return [f"The cases' quotes were not checked. {error}"]
    stale = outdated(quoting, stored_passages(project, documents))
    return note_on("Their quotes have left the documents, so check these cases' references", stale)
