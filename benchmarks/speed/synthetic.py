"""A synthetic social graph with planted communities. It measures scale, and says little about real data."""

import random

NAMESPACE = "http://example.org/synthetic/"
PREFIX = f"PREFIX : <{NAMESPACE}> "
DEFINITION = {"key": f"{NAMESPACE}Member", "predict": [f"{NAMESPACE}knows"]}

COMMUNITY, TOPICS, TOWNS = 100, 2000, 500
NEAR_FRIENDS, FAR_FRIENDS, INTERESTS = 12, 2, 4
FACTS_PER_MEMBER = NEAR_FRIENDS + FAR_FRIENDS + INTERESTS + 2


def member(number, members):
    """The member's line of Turtle, and one more friend from the community, whom the line leaves out."""
    draw, community = random.Random(number), number // COMMUNITY
    first = community * COMMUNITY
    hidden, *friends = draw.sample(
        [other for other in range(first, first + COMMUNITY) if other != number], NEAR_FRIENDS + 1
    )
    friends += [(first + COMMUNITY + step) % members for step in draw.sample(range(members - COMMUNITY), FAR_FRIENDS)]
    interests = [(community * 7 + step * 131) % TOPICS for step in draw.sample(range(10), INTERESTS)]
    line = (
        f":m{number} a :Member ; :livesIn :town{community % TOWNS} ; :likes {','.join(f':t{n}' for n in interests)} ;"
        f" :knows {','.join(f':m{n}' for n in friends)} .\n"
    )
    return line, f"{NAMESPACE}m{hidden}"


def write(folder, members, unrelated=0):
    """A file of this many members, and of this many triples that have nothing to do with them."""
    file = folder / "synthetic.ttl"
    with file.open("w") as output:
        output.write(f"@prefix : <{NAMESPACE}> .\n")
        output.writelines(member(number, members)[0] for number in range(members))
        things = unrelated // 4
        output.writelines(
            f":p{n} a :Part ; :fits :p{(n + 1) % things}, :p{(n + 7) % things} ; :weight {n % 1000} .\n"
            for n in range(things)
        )
    return [file]
