"""People of whom some are in the graph several times."""

import random

from support.clubs import PREFIXES

PAIRS = [{f"p{at}", f"q{at}"} for at in range(1, 12)]
CLUSTER = {"p0", "q0", "r0"}


def people(copies=(*CLUSTER, *(f"q{at}" for at in range(1, 12)))):
    """Each of the `copies` has the name, phone and birthday of the person with its number, and a desk of its own."""
    chance, lines = random.Random(0), [PREFIXES]

    def word():
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()

    for at in range(150):
        name, born = f"{'=' * (at == 1)}{word()} {word()}", f"{chance.randrange(1930, 2000)}-0{at % 9 + 1}-1{at % 10}"
        facts = f'rdfs:label "{name}" ; :phone "{chance.randrange(10**8, 10**9)}" ; :born "{born}" ; :city :c{at % 5}'
        for entity in sorted({f"p{at}", *(each for each in copies if each[1:] == str(at))}):
            lines.append(f':{entity} a :{"Chief" if at == 2 else "Person"} ; {facts} ; :desk "{word()}" .')
    return "\n".join(lines)
