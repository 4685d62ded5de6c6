"""Checked settings and model definitions, from a TOML file, `WITHPROB_*` variables and flags. The later one wins."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, get_origin

import pydantic

from .errors import UsageError
from .learning import Definition
from .settings import TABLE, Settings, flag_name, variable_name

CONFIG_VARIABLE = "WITHPROB_CONFIG"


@dataclass(frozen=True)
class Config:
    settings: Settings
    definitions: Mapping[str, Definition]


def load_config(file: Path | None, environment: Mapping[str, str], flags: Mapping[str, object]) -> Config:
    """`flags` holds the values that were given, by the names of their settings."""
    values, definitions = _read_file(file) if file else ({}, {})
    for entry in TABLE:
        if entry.name in flags:
            values[entry.name] = _checked(entry, flags[entry.name], flag_name(entry))
        elif text := environment.get(variable_name(entry)):
            given = [item.strip() for item in text.split(",") if item.strip()] if _is_list(entry) else text
            values[entry.name] = _checked(entry, given, variable_name(entry))
    return Config(Settings(**values), definitions)


def checked_settings(given: Mapping[str, object]) -> Settings:
    """Settings from a program's keyword arguments."""
    return Settings(**_checked_table(given, {entry.name: entry for entry in TABLE}, ""))


def checked_definition(fields: object, origin: str) -> Definition:
    try:
        return Definition.model_validate(fields)
    except pydantic.ValidationError as error:
        faults = []
        for fault in error.errors():
            place = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                faults.append(f"unknown key {place!r}{_suggestion(place, Definition.model_fields)}")
            else:
                faults.append(f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, "))
        raise UsageError(f"{origin}: {'; '.join(faults)}") from None


def unknown_variables(environment: Mapping[str, str]) -> list[str]:
    """A remark on each `WITHPROB_*` variable that is no setting.

    These are not refused, since Kubernetes makes such variables for a service named withprob.
    """
    known = [CONFIG_VARIABLE, *map(variable_name, TABLE)]
    return [
        f"{name} is no setting and has no effect{_suggestion(name, known, cutoff=0.85)}"
        for name in sorted(environment)
        if name.startswith("WITHPROB_") and name not in known
    ]


def file_key(entry: Field[Any]) -> str:
    """In the file, `models` is taken by the tables of definitions."""
    return "models_folder" if entry.name == "models" else entry.name


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error


def _read_file(file: Path) -> tuple[dict[str, Any], dict[str, Definition]]:
    try:
        document = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from error
    tables = document.pop("models", {})
    if not isinstance(tables, dict):
        raise UsageError(f"{file}: 'models' holds [models.NAME] tables. The folder is set by 'models_folder'.")
    values = _checked_table(document, {file_key(entry): entry for entry in TABLE}, f"{file}: ")
    # A file means the same from whichever folder it is used.
    if "models" in values:
        values["models"] = file.parent / values["models"]
    if "ontology" in values:
        values["ontology"] = tuple(file.parent / path for path in values["ontology"])
    return values, {name: checked_definition(table, f"{file}: [models.{name}]") for name, table in tables.items()}


def _checked_table(given: Mapping[str, object], entries: Mapping[str, Field[Any]], origin: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in given.items():
        if key == "prefixes":
            values[key] = _checked_prefixes(value, origin)
        elif key in entries:
            values[entries[key].name] = _checked(entries[key], value, origin + key)
        else:
            raise UsageError(f"{origin}unknown setting {key!r}{_suggestion(key, [*entries, 'models', 'prefixes'])}")
    return values


def _checked_prefixes(given: object, origin: str) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise UsageError(f"{origin}prefixes must be a table of names and IRIs.")
    for name, iri in given.items():
        # A setting written below [prefixes] lands in that table, and must not be lost there.
        if not isinstance(iri, str) or ":" not in iri or iri.startswith("<") or ":" in name:
            raise UsageError(
                f'{origin}prefix {name!r} must be written like ex = "http://example.org/". '
                "Settings go above the first table."
            )
    return dict(given)


def _checked(entry: Field[Any], value: object, origin: str) -> Any:
    kind: Any = entry.type
    if kind in (int, float):
        if isinstance(value, bool):
            raise UsageError(f"{origin}: expected a number, not {value!r}.")
        kind = Annotated[kind, pydantic.Field(allow_inf_nan=False, **entry.metadata["bounds"] or {"gt": 0})]
    elif _is_list(entry) and isinstance(value, str | Path):
        value = [value]
    elif value == "":
        raise UsageError(f"{origin} is empty. Give it a value or leave it out.")
    try:
        checked = pydantic.TypeAdapter(kind).validate_python(value)
    except pydantic.ValidationError as error:
        shown = "" if entry.metadata["secret"] else f" (got {value!r})"
        raise UsageError(f"{origin}: {error.errors()[0]['msg']}{shown}.") from None
    return checked


def _is_list(entry: Field[Any]) -> bool:
    return get_origin(entry.type) is tuple


def _suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    close = get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" (did you mean {close[0]!r}?)" if close else ""
