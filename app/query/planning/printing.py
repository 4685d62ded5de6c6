"""A plan as indented text, for `plan=true`."""

from collections.abc import Iterator

from ....grammar import to_sparql, tree
from ....models.data.property_paths import is_path
from . import plan
from .plan import Plan


def plan_lines(node: Plan, indent: str = "") -> Iterator[str]:
    yield f"{indent}{type(node).__name__} {_details(node)}".rstrip()
    for formula in node.formulas:
        if not isinstance(node, plan.Extend):
            yield f"{indent}  Filter {to_sparql(formula.expression)}"
        for each in formula.quantiles:
            pair = f"{to_sparql(each.entity)} {_named(each.property)}"
            yield f"{indent}    Quantile {each.level:g} of {pair} as ?{each.variable} by model {each.covered.model}"
        for probe in formula.probes:
            yield f"{indent}    Exists ?{probe.variable}"
            yield from plan_lines(probe.pattern, indent + "      ")
    for operand in node.inputs:
        yield from plan_lines(operand, indent + "  ")


def _details(node: Plan) -> str:
    match node:
        case plan.Table(names, rows):
            return f"{_variables(names)}, {len(rows)} rows"
        case plan.Seed(given):
            return _variables(given)
        case plan.Known(variable):
            return f"?{variable} = 1"
        case plan.Fetch(pattern):
            return to_sparql(pattern)
        case plan.Entail(subject, path, object, assuming):
            return to_sparql(tree.Triple(subject, path, object)) + ", with what is assumed" * assuming
        case plan.Score(subject, _, object, covered, variable):
            triple = f"{to_sparql(subject)} {_named(covered.family)} {to_sparql(object)}"
            remark = ", with what is assumed" * bool(covered.assumption)
            return f"{triple} as ?{variable} by model {covered.model}{remark}{_economies(node)}"
        case plan.Eliminate():
            return f"{_variables(node.join.variables - node.variables)}{_economies(node)}"
        case plan.Extend(_, variable, formula):
            return f"?{variable} = {to_sparql(formula.expression)}"
        case plan.InGraph(_, name):
            return to_sparql(name)
        case plan.Merge(_, keys, variable):
            return f"?{variable} by {_variables(keys) or 'nothing'}"
        case plan.Aggregate(_, group_keys, aggregates):
            computed = ", ".join(f"?{name} = {to_sparql(each)}" for name, each in aggregates.items())
            return f"{computed} by {_variables(group_keys) or 'nothing'}"
        case plan.Order():
            return _order(node)
        case plan.Project(_, names):
            return _variables(names)
    return ""


def _order(node: plan.Order) -> str:
    parts = [f"DESC({' * '.join(f'?{name}' for name in node.likeliest)})"] if node.likeliest else []
    parts += [f"{'DESC' if key.descending else 'ASC'}({to_sparql(key.expression)})" for key in node.keys]
    parts += ["DISTINCT"] * node.distinct + [f"OFFSET {node.offset}"] * bool(node.offset)
    return " ".join(parts if node.limit is None else [*parts, f"LIMIT {node.limit}"])


def _economies(node: plan.Estimating) -> str:
    return (
        ", no facts" * (not node.facts) + f", from {node.floor:g} up" * bool(node.floor) + ", best first" * node.ranked
    )


def _variables(names: tuple[str, ...] | plan.Variables) -> str:
    return " ".join(f"?{name}" for name in (names if isinstance(names, tuple) else sorted(names)))


def _named(property: str) -> str:
    return property if is_path(property) else to_sparql(property)
