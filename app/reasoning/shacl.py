"""What SHACL shapes rule out: more values than `sh:maxCount`, and values beside `sh:class`, `sh:datatype` or `sh:in`.

Only what holds without a condition is taken. So nothing under `sh:or` or `sh:not` is, nor a longer path.
https://www.w3.org/TR/shacl/
"""

from collections.abc import Iterator

from ...grammar.tree import Term
from ...models.data.schema import Directed, Limit, Range
from ..rdf import vocabulary as v
from ..rdf.terms import canonical_datatype, is_blank, is_iri, literal
from .axioms import Axioms
from .digraph import Digraph
from .statements import cardinality


def _sh(names: str) -> list[Term]:
    return [f"<{v.SHACL}{name}>" for name in names.split()]


TARGET_CLASS, SUBJECTS_OF, OBJECTS_OF = _sh("targetClass targetSubjectsOf targetObjectsOf")
PROPERTY, NODE, PATH, INVERSE_PATH = _sh("property node path inversePath")
MAX_COUNT, CLASS, DATATYPE, IN = _sh("maxCount class datatype in")
DEACTIVATED, SEVERITY = _sh("deactivated severity")

COMPONENTS = (MAX_COUNT, CLASS, DATATYPE, IN)
PREDICATES = (
    *COMPONENTS,
    TARGET_CLASS,
    SUBJECTS_OF,
    OBJECTS_OF,
    PROPERTY,
    NODE,
    PATH,
    INVERSE_PATH,
    DEACTIVATED,
    SEVERITY,
)
OTHERS = _sh("targetNode hasValue nodeKind and or xone not")
"""These are not read, but they too show that their subject is a shape."""
KINDS = _sh("NodeShape PropertyShape")

_ADVICE = frozenset(_sh("Warning Info"))
_TRUE = frozenset({literal(True), literal(1)})  # Virtuoso keeps a boolean as a number
_EVERYTHING = (f"<{v.OWL}Thing>", f"<{v.RDFS}Resource>")


class Shapes:
    def __init__(self, axioms: Axioms) -> None:
        self._axioms = axioms
        self._statements = statements = axioms.statements
        self._applies = Digraph([*statements.pairs(PROPERTY), *statements.pairs(NODE)])
        self._uses = set(self._find_uses())

    def limits(self) -> Iterator[Limit]:
        for shape, property, holder in self._uses:
            counts = map(cardinality, self._statements.objects(shape, MAX_COUNT))
            yield from (Limit(property, holder, most) for most in counts if most is not None)

    def ranges(self) -> Iterator[Range]:
        objects = self._statements.objects
        for shape, property, holder in self._uses:
            for kind in objects(shape, CLASS):
                if is_iri(kind) and kind not in _EVERYTHING:
                    yield Range(property, holder, value_class=kind)
            for datatype in filter(is_iri, objects(shape, DATATYPE)):
                yield Range(property, holder, datatype=canonical_datatype(datatype))
            for head in objects(shape, IN):
                if (members := self._statements.members(head)) or head == v.NIL:
                    yield Range(property, holder, values=frozenset(each for each in members if not is_blank(each)))

    def _find_uses(self) -> Iterator[tuple[Term, Directed, Term | None]]:
        """Each shape with a property whose values it constrains, and the class whose instances have them, if any."""
        for target, kind in self._class_targets():
            for shape in self._in_force(target):
                holder = None if kind in _EVERYTHING else kind
                yield from ((shape, path, holder) for path in self._paths(shape))
        for predicate, flipped in ((SUBJECTS_OF, False), (OBJECTS_OF, True)):
            for target, property in self._statements.pairs(predicate):
                for shape in self._in_force(target) if is_iri(property) else ():
                    if self._is_node_shape(shape):
                        yield shape, Directed(property, not flipped), None
                    elif Directed(property, flipped) in self._paths(shape):  # whatever has such a value is a target
                        yield shape, Directed(property, flipped), None

    def _class_targets(self) -> Iterator[tuple[Term, Term]]:
        yield from ((shape, kind) for shape, kind in self._statements.pairs(TARGET_CLASS) if is_iri(kind))
        if shapes := {shape for kind in KINDS for shape in self._statements.subjects(v.RDF_TYPE, kind)}:
            yield from ((kind, kind) for kind in filter(is_iri, shapes & self._axioms.declared(*v.CLASS_KINDS)))

    def _in_force(self, target: Term) -> list[Term]:
        """The shapes that this one's focus nodes violate if they do not conform, itself included."""
        reached = self._applies.above(
            [target], through=lambda each: self._is_active(each) and self._is_node_shape(each)
        )
        objects = self._statements.objects
        return [shape for shape in reached if self._is_active(shape) and _ADVICE.isdisjoint(objects(shape, SEVERITY))]

    def _is_active(self, shape: Term) -> bool:
        return _TRUE.isdisjoint(self._statements.objects(shape, DEACTIVATED))

    def _is_node_shape(self, shape: Term) -> bool:
        return not self._statements.objects(shape, PATH)

    def _paths(self, shape: Term) -> list[Directed]:
        objects = self._statements.objects
        paths = objects(shape, PATH)
        inverses = [property for path in filter(is_blank, paths) for property in objects(path, INVERSE_PATH)]
        return [*map(Directed, filter(is_iri, paths)), *(Directed(each, True) for each in filter(is_iri, inverses))]
