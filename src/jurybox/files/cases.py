"""Read a file of cases: which columns mean what, and how rows become cases."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, get_args

from jurybox.conversations import Ending, Turn, ending_with, last_reply, opening, transcript_text
from jurybox.errors import JuryboxError
from jurybox.files.layouts.cells import check_text_length, parse_cell
from jurybox.files.layouts.columns import case_columns, field_of, pair_columns
from jurybox.files.layouts.conversations import read_messages
from jurybox.files.layouts.recognise import NEEDS_INPUT, has_inputs, in_own_layout, may_have_inputs
from jurybox.files.layouts.recorded import SeveralVariants, of_one_variant, recorded_columns, with_recorded
from jurybox.files.limits import resource_errors
from jurybox.files.logs import copies
from jurybox.files.logs.detection import detect, holds_results, holds_traces, is_log
from jurybox.files.logs.results import VARIANT
from jurybox.files.logs.table import read_log
from jurybox.files.reading import PLAINLY, Reading
from jurybox.files.spool import Spool
from jurybox.files.tables import FileRow, NoHeader, Table, column_key, read_table
from jurybox.pairs import PAIR_COLUMNS, Pair
from jurybox.records import Case, Recorded, RecordedWithTags, Traffic, default_id
from jurybox.remedies import Remedy
from jurybox.text import as_number, as_text, fold, shorten, storable

_LONGEST_ID = 500
TAG_PREFIX = "tag: "
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|GETTING_DATA|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|ERROR|FIELD)!)")
_LATENCY = re.compile(r"(.*?) ?(ms|s|secs?|seconds?)?")
_DRAFT_COLUMNS = {"status", "sets", "version"}
_EXPORT_COLUMNS = {"case", "repeat", "rubric", "verdict"}


class TrafficSample(Spool[Case]):
    """Cases that were drawn from real traffic."""

    def __init__(self, cases: Iterable[Case], traffic: Traffic) -> None:
        super().__init__(cases)
        self.traffic = traffic


def traffic_of(cases: Sequence[Case]) -> Traffic | None:
    return cases.traffic if isinstance(cases, TrafficSample) else None


def _silent(message: str) -> None:
    pass


def read_cases(
    path: Path, tell: Callable[[str], None] = _silent, set_name: str = "main", reading: Reading = PLAINLY
) -> Sequence[Case]:
    """Read the cases, and `tell` how the columns were understood. A sheet of drafts gives the set's approved cases."""
    return read_case_files([path], tell, set_name, reading)


def read_case_files(
    paths: Sequence[Path], tell: Callable[[str], None], set_name: str, reading: Reading = PLAINLY
) -> Sequence[Case]:
    """Read several files as one set. Test sets may each have their own layout, and traffic is read as one log."""
    if len(paths) == 1 or reading.selects or any(map(holds_traces, paths)) or any(map(holds_results, paths)):
        with resource_errors(paths[0].name):
            table, traffic = _read(paths, tell, reading)
            found = _cases(of_one_variant(table, reading.variant), tell, set_name, reading)
        return TrafficSample(found, traffic) if traffic else found
    cases, files = Spool[Case](), dict[str, str]()
    for path in paths:
        for case in read_cases(path, tell, set_name, reading):
            if case.id in files and case.id.startswith(default := default_id(case)):  # The same input, asked again.
                case = replace(case, id=next(id for n in count(2) if (id := f"{default}-{n}") not in files))
            if case.id in files:
                raise JuryboxError(f"{files[case.id]} and {path.name} both have the id `{case.id}`. Give each its own.")
            files[case.id] = path.name
            cases.append(case)
    return cases


def read_each_variant(paths: Sequence[Path], set_name: str, reading: Reading) -> Iterator[tuple[str, Sequence[Case]]]:
    """Each prompt's or model's name and cases, whichever `reading` chooses. One alone has no name."""
    try:
        yield "", read_case_files(paths, _silent, set_name, replace(reading, variant=None))
    except SeveralVariants as several:
        for name in several.names:
            yield name, read_case_files(paths, _silent, set_name, replace(reading, variant=name))


def _cases(table: Table, tell: Callable[[str], None], set_name: str, reading: Reading) -> Sequence[Case]:
    if drafted := table.columns.keys() >= _DRAFT_COLUMNS:
        table = replace(table, rows=[row for row in table.rows if _is_approved(row, set_name)])
        if not table.rows:
            raise JuryboxError(f"{table.name} has no case whose `status` is approved and whose `sets` has {set_name}.")
    if not table.rows:
        raise JuryboxError(f"{table.name} has a header but no cases.")
    columns = case_columns(table)
    if "goal" in table.columns and (reading.goals or drafted):
        columns["goal"] = "goal"
    exported = table.columns.keys() >= _EXPORT_COLUMNS
    if reading.pairs and (both := pair_columns(table)):
        if "output" in columns and not exported:
            raise JuryboxError(
                f"{table.name} has `{table.columns[columns['output']]}` as well as `output_a` and `output_b`. "
                "A run judges either single answers or pairs, so rename or remove what it should not judge."
            )
        columns |= both
    tags = {
        key: name.removeprefix(TAG_PREFIX)
        for key, name in table.columns.items()
        if key not in (*columns.values(), *recorded_columns(reading))
        and (not (exported or drafted) or key == "tags" or key.startswith(TAG_PREFIX))
    }
    understood = [
        name if key == column_key(name) else f"{table.columns[key]} as {name}" for name, key in columns.items()
    ]
    tell(f"Read {table.name}: {', '.join(understood)}" + (f". Tags: {', '.join(tags.values())}" if tags else ""))
    rows = Spool(row for row in table.rows if row.cells.get("set", "main") == "main") if exported else table.rows
    read = _exported_case if exported else case_from_row
    places = ((row, f"{table.name}, {row.place}") for row in rows)
    cases = Spool(with_recorded(read(row, columns, tags, place), row, place, reading) for row, place in places)
    if not exported:
        _check_inputs(table, columns["input"], cases)
    if "repeat" in columns or ("messages" in columns and "id" in columns):
        return _join_repeats(table.name, rows, cases, may_open_differently=not (exported or VARIANT in table.columns))
    return _with_ids(table.name, rows, cases)


def _check_inputs(table: Table, key: str, cases: Sequence[Case]) -> None:
    """Every case needs an input, except in a file of summaries: there all inputs are blank, and all have a context."""
    is_blank = not any(key in row.cells for row in table.rows) and "input" not in map(field_of, table.with_nulls)
    if is_blank and all(case.recorded and case.recorded[0]["context"] for case in cases):
        return
    for row, case in zip(table.rows, cases, strict=True):
        if not (fold(case.input) or case.goal):
            raise JuryboxError(
                f"{table.name}, {row.place} has no input under `{table.columns[key]}`. Fill it in, or delete the row."
            )


def read_case_table(*paths: Path, reading: Reading = PLAINLY) -> Table:
    """Read a table of cases in any known layout, and return it in Jurybox's own. It has the rows of all variants."""
    with resource_errors(paths[0].name):
        return _read(paths, _silent, reading)[0]


def _read(paths: Sequence[Path], tell: Callable[[str], None], reading: Reading) -> tuple[Table, Traffic | None]:
    def check(row: Table) -> None:
        _cases(_understood(row, _silent), _silent, "main", reading)

    if len(paths) > 1 or is_log(paths[0], reading):
        headers = [header for path in paths if (header := detect(path).copy_header)]
        # A copy is in Jurybox's own columns already.
        table, traffic = read_log(paths, replace(reading, columns={}) if headers else reading, tell, check)
        traffic = copies.as_copied(traffic, headers, not reading.selects) if traffic and headers else traffic
        return _understood(table, tell), traffic
    try:
        table = read_table(paths[0], has_inputs, NEEDS_INPUT, as_shown=True)
    except NoHeader:
        table = read_table(paths[0], may_have_inputs, NEEDS_INPUT, as_shown=True)
    if table.columns.keys() >= {"promptidx", "testidx"}:  # As a plain table, its prompts would share one score.
        raise JuryboxError(f"{table.name} has promptfoo's results with other text around them. Use the file as it was.")
    return _understood(table, tell), None


def _understood(table: Table, tell: Callable[[str], None]) -> Table:
    is_own = table.columns.keys() >= _DRAFT_COLUMNS or table.columns.keys() >= _EXPORT_COLUMNS
    table = table if is_own else in_own_layout(table, tell)
    if "input" not in case_columns(table):
        filled = shorten(", ".join(table.columns.values()), 200)
        raise NoHeader(f"{table.name} needs {NEEDS_INPUT}. Its filled columns are: {filled}")
    if not is_own:
        _check_cells(table)
    return table


def _check_cells(table: Table) -> None:
    """Refuse the cells that would be taken for something that they are not."""
    columns = case_columns(table)
    for row in table.rows:
        for field, key in columns.items():
            cell = row.cells.get(key)
            if table.is_sheet and isinstance(cell, str) and _SPREADSHEET_ERROR.fullmatch(cell):
                problem = f"holds the spreadsheet error {cell}. Correct its formula, or clear the cell"
            elif key == "answers" and isinstance(cell, list | dict) and "reference" not in columns:
                problem = f"could hold right answers or the application's. Rename it `reference` or `{field}`"
            else:
                continue
            raise JuryboxError(f"{table.name}, {row.place}: `{table.columns[key]}` {problem}.")


def set_names(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(fold, re.split("[,;]", cell)))))


def _is_approved(row: FileRow, set_name: str) -> bool:
    status, sets = (as_text(row.cells.get(name)) for name in ("status", "sets"))
    return fold(status) in ("approved", "approve") and fold(set_name) in set_names(sets)


def case_from_row(row: FileRow, columns: dict[str, str], tags: dict[str, str], place: str) -> Case:
    cells = {name: row.cells.get(key) for name, key in columns.items()}
    messages = read_messages(cells.pop("messages", None), place, "messages")
    texts = {name: as_text(value) for name, value in cells.items()}
    tagged = _tags(row, tags)
    for name, text in (*texts.items(), *tagged.items()):
        check_text_length(text, place, name)
    if len(texts.get("id", "")) > _LONGEST_ID:
        raise JuryboxError(f"{place}: an id has at most {_LONGEST_ID} characters. If this is no id, rename its column.")
    if is_pair := PAIR_COLUMNS[0] in columns:
        texts["output"] = Pair(*(texts[name] for name in PAIR_COLUMNS)).text
    if not (texts["input"] or texts.get("output") or texts.get("goal")):
        if any(column_key(name) == "goal" for name in tagged):
            raise JuryboxError(f"{place} has a goal and no input, so it needs a simulated user.", Remedy.SIMULATE)
        lacking = "message from the user" if "messages" in columns else "input"
        raise JuryboxError(f"{place} has no {lacking}. Fill it in, or delete the row.")
    recorded = Recorded(
        output=texts.get("output", ""), context=context_texts(parse_cell(cells.get("context"), place, "context", "["))
    )
    if is_pair:
        recorded["pair"] = True
    elif messages:
        recorded["messages"] = whole_conversation(messages, texts["input"], recorded["output"])
        recorded["output"] = last_reply(recorded["messages"])
        check_text_length(transcript_text(recorded["messages"]), place, "messages")
    if texts.get("latency"):
        recorded["latency"] = _seconds(texts["latency"], columns["latency"].endswith("ms"), place)
    return Case(
        id=texts.get("id", ""),
        input="" if texts.get("goal") and texts["input"] == opening(messages) else texts["input"],
        history=read_messages(cells.get("history"), place, "history"),
        reference=texts.get("reference") or None,
        group=texts.get("group") or None,
        tags=tagged,
        recorded=[recorded] if "output" in texts or "context" in columns or "messages" in columns else [],
        goal=texts.get("goal") or None,
    )


def _exported_case(row: FileRow, columns: dict[str, str], tags: dict[str, str], place: str) -> Case:
    """An export says whether its `input` is the case's own, so the case gets the version that its labels name."""
    case = case_from_row(row, columns | {"goal": "goal"}, tags, place)
    ending: Any = row.cells.get("ending")
    if ending in get_args(Ending) and case.recorded and "messages" in case.recorded[0]:
        case.recorded[0]["ending"] = ending
    varies = fold(as_text(row.cells.get("input varies"))) in ("true", "1")
    return replace(case, input="" if varies else as_text(row.cells.get(columns["input"])))


def whole_conversation(messages: list[Turn], input: str, output: str) -> list[Turn]:
    """Some logs keep the last reply, or the last exchange, out of `messages`."""
    whole = ending_with(messages, output)
    asked = {turn["content"].strip() for turn in messages if turn["role"] == "user"}
    if len(whole) > len(messages) and messages[-1]["role"] != "user" and input and input not in asked:
        whole.insert(-1, Turn(role="user", content=input))
    return whole


def _seconds(text: str, in_milliseconds: bool, place: str) -> float:
    written, unit = _LATENCY.fullmatch(fold(text)).groups()  # type: ignore[union-attr]
    if (number := as_number(written)) is None or number < 0:
        raise JuryboxError(f"{place}: `latency` must be in seconds, such as 1.2, or have a unit, such as 120 ms.")
    if not (unit == "ms" or (in_milliseconds and not unit)):
        return number
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", written):
        readings = " or ".join(written.replace(",", mark) for mark in ("", "."))
        raise JuryboxError(f"{place}: the `latency` {written} could be {readings} ms. Write it without a comma.")
    return number / 1_000


def _tags(row: FileRow, columns: dict[str, str]) -> dict[str, str]:
    tags = {name: row.cells[key] for key, name in columns.items() if key in row.cells}
    if isinstance(tags.get("tags"), dict):
        tags |= tags.pop("tags")
    return {storable(name): as_text(value) for name, value in tags.items()}


def context_texts(value: Any) -> list[str]:
    """Retrieved context as a list of texts, whether it came as one text or as a list."""
    texts = map(as_text, value if isinstance(value, list | tuple) else [value])
    return [text for text in texts if text.strip()]


def _with_ids(name: str, rows: Sequence[FileRow], cases: Sequence[Case]) -> Sequence[Case]:
    """Give each case that has no id one made from its content. A repeated input counts as a further case."""
    places: dict[str, str] = {}
    seen: Counter[str] = Counter()
    named = Spool[Case]()
    for row, case in zip(rows, cases, strict=True):
        if not case.id:
            default = default_id(case)
            seen[default] += 1
            case = replace(case, id=default if seen[default] == 1 else f"{default}-{seen[default]}")
        if case.id in places:
            raise JuryboxError(f"{name}: {places[case.id]} and {row.place} have the id `{case.id}`. Give each its own.")
        places[case.id] = row.place
        named.append(case)
    return named


def _join_repeats(
    name: str, rows: Sequence[FileRow], cases: Sequence[Case], may_open_differently: bool
) -> Sequence[Case]:
    """Join the rows of one case as its repeats. An export lists each repeat once for every rubric.

    Conversations that share an id are repeats even if they are not numbered, and may open differently.
    """
    joined: dict[str, tuple[Case, dict[int, list[Recorded]]]] = {}
    openings: dict[str, str] = {}
    for row, case in zip(rows, cases, strict=True):
        key = case.id or default_id(case)
        messages = case.recorded[0].get("messages", []) if case.recorded else []
        if may_open_differently and messages and case.input == opening(messages):
            openings[key], case = case.input, replace(case, input="")
        unnumbered = max(joined[key][1]) + 1 if messages and key in joined else 1
        repeat = as_number(as_text(row.cells.get("repeat", unnumbered)))
        if repeat is None or repeat < 0 or repeat % 1:
            raise JuryboxError(f"{name}, {row.place}: `repeat` must be a whole number. If it is a tag, rename it.")
        first, outputs = joined.setdefault(key, (case, {}))
        own = [each if case.tags == first.tags else RecordedWithTags(**each, tags=case.tags) for each in case.recorded]
        shared = ["input", "history", "reference", "goal", "group", *([] if own else ["tags"])]
        differing = [each for each in shared if getattr(first, each) != getattr(case, each)]
        differing += [f"answer for repeat {repeat:g}"] * (outputs.setdefault(int(repeat), own) != own)
        if differing:
            raise JuryboxError(
                f"{name}, {row.place} differs from an earlier row for the case `{key}`, in its {differing[0]}."
            )
    return [
        replace(
            first,
            id=key,
            input=openings.get(key, first.input) if len(outputs) == 1 else first.input,
            recorded=[output for repeat in sorted(outputs) for output in outputs[repeat]],
        )
        for key, (first, outputs) in joined.items()
    ]
