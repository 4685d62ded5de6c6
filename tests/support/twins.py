"""A small register in which the first people are entered twice, as `:p0` and `:q0`, and the very first a third time."""

import random

from .clubs import PREFIXES

TWINS = 12


def register(size=150):
    chance, lines = random.Random(0), [PREFIXES]

    def word():
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4)).title()

    for at in range(size):
        name, phone, born = f"{word()} {word()}", chance.randrange(10**8, 10**9), chance.randrange(1930, 2000)
        facts = f'rdfs:label "{name}" ; :phone "{phone}" ; :born {born} ; :city :c{at % 5}'
        for entry in "pqr"[: 1 + (at < TWINS) + (at == 0)]:
            lines.append(f':{entry}{at} a :Person ; {facts} ; :desk "{word()}" .')
    return "\n".join(lines) + "\n"


def true_pairs():
    """Each both ways round."""
    pairs = {("p0", "r0"), ("q0", "r0"), *((f"p{at}", f"q{at}") for at in range(TWINS))}
    return pairs | {pair[::-1] for pair in pairs}
