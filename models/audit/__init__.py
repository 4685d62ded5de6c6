"""Stage 8: the evidence that stored facts are wrong. It is worked out when asked for, not in learning."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set

from ..arrays import flags
from ..data.dataset import Dataset
from ..data.facts import Facts
from ..data.rules import Rule
from ..data.schema import Schema, Triple
from ..options import LearningError, Options, Progress, between, silent
from ..parallel import Workers, one_blas_thread
from ..rules import TripleIndex, find_rules
from ..rules.suspects import LEAST_DOUBT, Audit, Cause, Suspect
from .findings import Finding, spelled
from .links import doubtful_links
from .names import misnamed_numbers
from .numbers import doubtful_numbers
from .peers import Peers

__all__ = ["MOST_FACTS", "audit"]

MOST_FACTS = 3_000_000


@one_blas_thread()
def audit(
    facts: Facts,
    schema: Schema,
    options: Options,
    progress: Progress = silent,
    workers: Workers = Workers(),
    confirmed: Collection[Rule] = (),
    spellings: Mapping[Triple, str] = {},
) -> Audit:
    """Find the rules with their breaches, and judge each covered link and number by the other facts."""
    if len(facts.triples) > MOST_FACTS:
        raise LearningError(f"An audit takes up to {MOST_FACTS:,} facts. Audit a model with a narrower population.")
    progress("indexing facts", 0.0)
    index = TripleIndex(facts, schema, options.predict, spellings)
    rules = find_rules(index, confirmed, between(progress, 0.02, 0.08))
    dataset = Dataset.of(facts, schema, options)
    in_breach = {fact for rule in rules for breach in rule.breaches if len(breach.facts) > 1 for fact in breach.facts}
    ends = dataset.graph.nodes.find(list({term for fact in in_breach for term in fact[::2]}))
    involved = flags(ends[ends >= 0], dataset.graph.size)
    links = doubtful_links(dataset, involved, options.seed, between(progress, 0.08, 0.9), workers)
    doubted, peers = [*_as_stored(dataset, links, in_breach)], Peers(index)
    progress("checking numbers", 0.9)
    numbers = [*_as_stored(dataset, doubtful_numbers(dataset, involved, options.seed), in_breach)]
    unusual = [*peers.against_links(doubted), *peers.against_numbers(numbers), *misnamed_numbers(index)]
    return Audit(rules, list({one.triple: one for one in sorted(unusual, key=lambda one: one.doubt)}.values()))


def _as_stored(dataset: Dataset, findings: Iterable[Finding], in_breach: Set[Triple]) -> Iterator[Suspect]:
    nodes = dataset.graph.nodes
    for finding in findings:
        triple = spelled(dataset, finding.relation, finding.subject, finding.object)
        if triple and (finding.doubt >= LEAST_DOUBT or triple in in_breach):
            order = 1 if nodes[finding.subject] == triple[0] else -1
            instead = tuple(
                ((nodes[ends[::order][0]], triple[1], nodes[ends[::order][1]]), share * finding.doubt)
                for ends, share in finding.instead
            )
            facts = tuple(filter(None, (spelled(dataset, *fact) for fact in finding.facts)))
            yield Suspect(triple, finding.doubt, (Cause(finding.remark, facts, finding.doubt),) * bool(facts), instead)
