"""The expected answer. Every fact and estimate is written into an Oxigraph, and the query becomes a plain one.

A marked pattern binds a hidden variable to the number of the statement that it matched, and a function turns a
row's statements into its probability. Blank nodes are IRIs here, so that `VALUES` can hold them.
"""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache

import pyoxigraph as ox

from support.memory import database
from support.ontologies import closure, term

from .queries import (
    Ask,
    Bind,
    Construct,
    Filter,
    Group,
    InGraph,
    Pattern,
    Scope,
    Select,
    Union,
    Values,
    grouping_text,
    in_scope,
    item_text,
    marks,
    path_text,
    text,
    variables_in,
)
from .worlds import GRAPH, TYPE, Undecided, chance, list_estimates

BLANK = "blank:"
"""Sorts before `http:`, as blank nodes do before IRIs."""
MAX_ROWS = 5_000


@dataclass
class Ranking:
    """All the rows before `OFFSET` and `LIMIT`, in order. Rows of one rank may come in any order."""

    variables: list
    rows: list
    ranks: list
    window: slice


@dataclass
class _Scope:
    names: list
    deferred: list = field(default_factory=list)


class Referee:
    def __init__(self, world, *, infer=True, cutoff=0.0):
        self.covered = set(world.families)
        facts, in_graph = set(world.stored), set(world.in_graph)
        if infer:
            axioms = {t for t in facts if "w3.org" in (t[2] if t[1] == TYPE else t[1])}
            facts, in_graph = closure(facts), closure(in_graph | axioms) - axioms
        estimates = list_estimates(world, facts, cutoff)
        self.statements = [None, *dict.fromkeys(estimates.values())]
        numbers = {statement: number for number, statement in enumerate(self.statements) if statement}

        quads = [*facts, *((*t, "<urn:stored>") for t in world.stored), *((*t, GRAPH) for t in in_graph)]
        # Each statement is a graph that holds its spellings. Number 0 stands for a fact.
        quads += [(*triple, f"<urn:statement:{numbers[statement]}>") for triple, statement in estimates.items()]
        quads += [(f"<urn:statement:{n}>", "<urn:number>", term(str(n)), "<urn:index>") for n in numbers.values()]
        self.database = database([[re.sub(r"^_:(.*)", rf"<{BLANK}\1>", term) for term in quad] for quad in quads])
        self.hidden = (f"?hidden{number}" for number in itertools.count())
        self.matched = defaultdict(list)

    def answer(self, query, columns=None):
        """A `Ranking`, a boolean, or a set of triples. `columns` orders the variables of `SELECT *`."""
        self.matched.clear()
        match query:
            case Ask(where):
                return bool(self.run(f"ASK {self.scope(where)}"))
            case Construct(template, where):
                triples = self.run(f"CONSTRUCT {{ {' . '.join(template)} }} WHERE {self.scope(where)}")
                return {tuple(map(str, triple)) for triple in triples}
        if query.items is None:
            names = in_scope(Group((query.where, query.values)))
            names = columns if columns and sorted(columns) == sorted(names) else names
            query = replace(query, items=tuple(Bind(name, name) for name in names))
        return self.select(query, ties_by_term=True)

    def run(self, query):
        query = re.sub(r"isBlank\((\?\w+)\)", rf'STRSTARTS(STR(\1), "{BLANK}")', query)

        @cache
        def probability(*numbers):
            return ox.Literal(chance([self.resting_on(map(str, numbers))]))

        return self.database.query(query, custom_functions={ox.NamedNode("urn:probability"): probability})

    def rows(self, names, pattern, modifiers=""):
        solutions = self.run(f"SELECT {' '.join(names) or '?none'} WHERE {{ {pattern} }} {modifiers} LIMIT {MAX_ROWS}")
        rows = [tuple(None if cell is None else str(cell) for cell in row)[: len(names)] for row in solutions]
        if len(rows) == MAX_ROWS:
            raise Undecided("too many rows")
        return rows

    def resting_on(self, numbers):
        return {self.statements[int(number.split('"')[1])] for number in numbers if number} - {None}

    def select(self, query, *, ties_by_term):
        probabilities, grouped = marks(query.where, optional=True), query.group_by is not None
        names = [item.variable for item in query.items]
        if query.distinct and probabilities and not grouped:
            (probability,) = probabilities
            pattern, query = self.merge(query, probability)
        else:
            pattern = f"{self.scope(query.where)} {text(query.values) if query.values else ''}"

        order = list(query.order_by)
        if not order and probabilities and not grouped:
            order = [("DESC", " * ".join(probabilities))]
        keys = [(direction, Bind(key, next(self.hidden))) for direction, key in order]
        sorting = [f"{direction}({key.variable})" for direction, key in keys] + names
        items = [item_text(item) for item in (*query.items, *(key for _, key in keys))]
        if grouped:
            pattern = f"{{ SELECT {' '.join(items[: len(names)])} {{ {pattern} }} {grouping_text(query)} }}"
            items[: len(names)] = names
        rows = self.rows(items, pattern, f"ORDER BY {' '.join(sorting)}" if order else "")

        # A sum's last digits depend on the order of its terms, and a blank node's place on its label.
        summed = {item.variable for item in query.items if item.expression.startswith(("SUM", "AVG"))}
        inexact = [key in summed for _, key in order] + [name in summed for name in names]
        ranked = {}
        for number, row in enumerate(rows):
            rank = _rank(row[len(names) :] + row[: len(names)] * ties_by_term, inexact) if order else ()
            ranked.setdefault(row[: len(names)] if query.distinct else number, (row[: len(names)], rank))
        window = slice(query.offset, None if query.limit is None else query.offset + query.limit)
        return Ranking(names, [row for row, _ in ranked.values()], [rank for _, rank in ranked.values()], window)

    def merge(self, query, probability):
        """The merged rows as a pattern, and what remains of the query."""
        keys = [item for item in query.items if probability not in variables_in(item.expression)]
        visible = {probability, *(key.variable for key in keys)}
        before, after = [], []
        filters = [element for element in query.where.elements if isinstance(element, Filter)]
        match [element for element in query.where.elements if not isinstance(element, Filter)]:
            case [Group(elements, str(mark))] if query.where.mark is None:  # the same as a marked WHERE
                query = replace(query, where=Group((*elements, *filters), mark))
        for element in query.where.elements:
            for part in [Filter((part,)) for part in element.parts] if isinstance(element, Filter) else [element]:
                late = isinstance(part, Filter) and probability in (used := variables_in(part.parts[0]))
                (after if late and visible.issuperset(used) else before).append(part)
        pattern = self.scope(replace(query.where, elements=tuple(before))) + (
            text(query.values) if query.values else ""
        )

        groups = defaultdict(list)
        for row in self.rows([*map(item_text, keys), probability, *self.matched[probability]], pattern):
            groups[row[: len(keys)]].append(row[len(keys)] and self.resting_on(row[len(keys) + 1 :]))
        merged = []
        for key, rows in groups.items():
            if None in rows and any(row is not None for row in rows):
                raise Undecided("rows with and without a probability merge")
            merged.append((*key, None if None in rows else str(ox.Literal(chance(rows)))))
        table = _values([*(key.variable for key in keys), probability], merged)
        items = tuple(Bind(item.variable, item.variable) if item in keys else item for item in query.items)
        return " ".join([table, *map(text, after)]), replace(query, items=items, distinct=False)

    def scope(self, group):
        """A group that computes its own probability variables, each after the last element that bears on it."""
        scope = _Scope(marks(group, optional=False))
        parts = [self.element(element, group.mark, scope) for element in group.elements]
        uses = (n for n, e in enumerate(group.elements) if isinstance(e, Bind) and e.variable.startswith("?n"))
        position = next(uses, len(parts))
        for name in scope.names:
            numbers = ", ".join(f"COALESCE({number}, 0)" for number in self.matched[name])
            parts.insert(position, f"BIND(<urn:probability>({numbers}) AS {name}) FILTER({name} > 0)")
        return f"{{ {' '.join(parts + scope.deferred)} }}"

    def element(self, element, mark, scope):
        match element:
            case Pattern(subject, path, object):
                ends = (f"?blank_{end[2:]}" if end.startswith("_:") else end for end in (subject, object))
                return self.pattern(path, *ends, element.mark or mark)
            case Group():
                return self.group(element, element.mark or mark, scope)
            case Union(branches):
                return " UNION ".join(self.branch(branch, element, mark, scope) for branch in branches)
            case Scope("OPTIONAL", group) if "OPTIONAL" in text(group) and Filter not in map(type, group.elements):
                # Oxigraph would push outer bindings into the inner OPTIONAL, against the standard.
                pattern = self.scope(group)
                names = sorted(set(variables_in(pattern)))
                return f"OPTIONAL {{ {_values(names, self.rows(names, pattern))} }}"
            case Scope(opening, group, closing):
                return f"{opening} {self.scope(group)}{closing}"
            case InGraph(name):
                return f"{{ {text(element)} {f'FILTER({name} = {GRAPH})' if name != GRAPH else ''} }}"
            case Select():
                outer, self.matched = self.matched, defaultdict(list)
                ranking = self.select(element, ties_by_term=bool(marks(element.where, optional=True)))
                self.matched = outer
                shown = range(len(ranking.rows))[ranking.window]
                for rank in {ranking.ranks[position] for position in shown}:
                    alike = [position for position, other in enumerate(ranking.ranks) if other == rank]
                    if not set(alike) <= set(shown) and len({ranking.rows[position] for position in alike}) > 1:
                        raise Undecided("a sub-select's LIMIT falls among rows in no fixed order")
                return _values(ranking.variables, ranking.rows[ranking.window])
        return text(element)

    def branch(self, branch, union, mark, scope):
        """A branch without a mark binds its variable to 1, also where the mark is under an `OPTIONAL`."""
        lacking = set(marks(union, optional=True)) - {*marks(branch, optional=True), *scope.names}
        return f"{{ {self.group(branch, mark, scope)} {' '.join(f'BIND(1e0 AS {name})' for name in lacking)} }}"

    def group(self, group, mark, scope):
        """A filter on a probability waits for the end of the scope, with a copy of what it could see here."""
        parts, copies = [], []
        for element in group.elements:
            used = variables_in(text(element)) if isinstance(element, Filter) else []
            if not set(used) & set(scope.names):
                parts.append(self.element(element, mark, scope))
                continue
            here, renamed = next(self.hidden), {name: next(self.hidden) for name in used if name not in scope.names}
            copies += [f"BIND(true AS {here})", *(f"BIND({name} AS {copy})" for name, copy in renamed.items())]
            condition = re.sub(r"\?\w+", lambda name, to=renamed: to.get(name[0], name[0]), text(element))
            scope.deferred.append(f"FILTER(!BOUND({here}) || {condition.removeprefix('FILTER')})")
        return f"{{ {' '.join(parts + copies)} }}"

    def pattern(self, path, subject, object, mark):
        match path:
            case ("^", inner):
                return self.pattern(inner, object, subject, mark)
            case ("/", one, other):
                middle = next(self.hidden)
                return f"{self.pattern(one, subject, middle, mark)} {self.pattern(other, middle, object, mark)}"
            case ("|", one, other):
                return " UNION ".join(f"{{ {self.pattern(option, subject, object, mark)} }}" for option in (one, other))
            case ("!", excluded):
                other = next(self.hidden)
                return f"GRAPH <urn:stored> {{ {subject} {other} {object} FILTER({other} != {excluded}) }}"
        triple = f"{subject} {path_text(path)} {object}"
        facts = f"GRAPH <urn:stored> {{ {triple} }}" if path == "?v" else f"{triple} ."
        if not mark or not (path in self.covered or path == "?v"):
            return facts
        statement, number = next(self.hidden), next(self.hidden)
        self.matched[mark].append(number)
        estimates = f"GRAPH {statement} {{ {triple} }} GRAPH <urn:index> {{ {statement} <urn:number> {number} }}"
        return f"{{ {facts} }} UNION {{ {estimates} }}"


def _values(names, rows):
    return text(Values(tuple(names), tuple(tuple(cell or "UNDEF" for cell in row) for row in rows)))


def _rank(keys, inexact):
    """The keys, up to the first one that does not fix the order."""
    for position, key in enumerate(keys):
        if key and key.startswith(f"<{BLANK}"):
            return (*keys[:position], BLANK)
        if key and inexact[position]:
            return (*keys[:position], f"{float(key.split(chr(34))[1]):.5g}")
    return keys
