"""Whether a literal has a datatype, as `sh:datatype` asks. https://www.w3.org/TR/xmlschema11-2/#built-in-datatypes"""

import re
from calendar import monthrange

from .terms import XSD, datatype

_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)"
_FLOAT = rf"{_DECIMAL}([eE][+-]?\d+)?|[+-]?INF|NaN"
_YEAR = r"(?P<year>-?\d{4,12})"
_MONTH = rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])"
_DAY = rf"{_MONTH}-(?P<day>\d\d)"
_TIME = r"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?)"
_ZONE = r"(Z|[+-]\d\d:\d\d)?"
_FORMS = {
    f"<{XSD}{name}>": re.compile(form, re.ASCII)
    for name, form in {
        "boolean": "true|false|0|1",
        "integer": r"[+-]?\d+",
        "decimal": _DECIMAL,
        "float": _FLOAT,
        "double": _FLOAT,
        "gYear": _YEAR + _ZONE,
        "gYearMonth": _MONTH + _ZONE,
        "date": _DAY + _ZONE,
        "time": _TIME + _ZONE,
        "dateTime": f"{_DAY}T{_TIME}{_ZONE}",
    }.items()
}


def has_datatype(term: str, wanted: str) -> bool:
    """Tell whether a term is a literal of this datatype. An ill-formed boolean, number, date or time is not."""
    is_named_so = datatype(term) == wanted
    if not is_named_so or wanted not in _FORMS:
        return is_named_so
    if not (found := _FORMS[wanted].fullmatch(term[1:].rpartition('"')[0])):
        return False
    # The calendar repeats itself every 400 years.
    return "day" not in found.groupdict() or (
        1 <= int(found["day"]) <= monthrange(2000 + int(found["year"]) % 400, int(found["month"]))[1]
    )
