"""Graphs that are full of siblings, namesakes and sequels, into which duplicates can be put."""

import random

from withprob.models.data.terms import RDF_TYPE, XSD

SYLLABLES = [a + b for a in "bdfghklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "er", "il", "or")]
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def word(chance, syllables=3):
    return "".join(chance.choices(SYLLABLES, k=syllables)).title()


def date(chance, year):
    return f'"{year}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"^^<{XSD}date>'


def families(count, seed=0):
    """Records of towns and people. Siblings share all but name and birthday; every third son has his father's name."""
    chance, records = random.Random(seed), {}
    given = [word(chance, 2) for _ in range(60 + count // 4)]
    for town in range(5 + count // 4):
        records[f"t{town}"] = {"a": "Town", "name": word(chance)}
    for family in range(count):
        surname, town, year = word(chance), f"t{chance.randrange(5 + count // 4)}", chance.randint(1850, 1950)
        names = chance.sample(given, 5)
        shared = {"a": "Person", "birthPlace": town, "street": f"{word(chance)} Road"}
        for member, name in enumerate([*names[:4], names[0] if family % 3 == 0 else names[4]]):
            born = date(chance, year + (member > 1) * 20 + member * 2)
            records[f"p{family}x{member}"] = shared | {"name": f"{name} {surname}", "born": born}
        records[f"p{family}x2"] |= {"mother": f"p{family}x1", "father": f"p{family}x0"}
        records[f"p{family}x3"] |= {"mother": f"p{family}x1", "father": f"p{family}x0"}
    return records


def films(count, seed=0):
    """Records of films and their makers. Half the films have sequels with the same makers, and a tenth a remake."""
    chance = random.Random(seed)
    people = {f"m{n}": {"a": "Person", "name": f"{word(chance, 2)} {word(chance)}"} for n in range(2 * count)}
    records, makers = dict(people), list(people)
    for film in range(count):
        title, year = f"The {word(chance)} {word(chance, 2)}", chance.randint(1950, 2000)
        made = {"a": "Film", "director": chance.choice(makers), "actor": chance.sample(makers, 4)}
        for part, ending in enumerate(["", " II", " 3", ": The Return"][: 1 + (film % 2) * chance.randint(1, 3)]):
            records[f"f{film}x{part}"] = made | {"name": title + ending, "year": f'"{year + 2 * part}"^^<{XSD}gYear>'}
        if film % 10 == 0:
            remade = {"director": chance.choice(makers), "actor": chance.sample(makers, 4)}
            records[f"f{film}x9"] = records[f"f{film}x0"] | remade | {"year": f'"{year + 25}"^^<{XSD}gYear>'}
    return records


def retyped(record, chance):
    """As someone else would enter it: the name may have a slip or capitals, and a fact may be lacking."""
    name = record["name"]
    slipped = name[:-3] + name[-2:] if len(name.split()[-1]) > 5 else name
    kept = {key: value for key, value in record.items() if key == "a" or chance.random() > 0.15}
    return kept | {"name": chance.choice([name, name, name.upper(), slipped])}


def entered_again(records, seed=0):
    chance = random.Random(seed)
    return {key: retyped(record, chance) for key, record in records.items()}


def with_duplicates(records, count, seed=0):
    """Give the records with copies of some, and the pairs of keys that are the same."""
    chance = random.Random(seed)
    copied = chance.sample([key for key, record in records.items() if len(record) > 2], count)
    return records | {f"{key}c": retyped(records[key], chance) for key in copied}, [(key, f"{key}c") for key in copied]


def iri(key, host="a"):
    return f"<http://{host}.example.org/id/{key}>"


def triples(records, host="a", rename=str):
    """Each host has a vocabulary of its own, whose terms `rename` spells."""

    def term(name):
        return f"<http://{host}.example.org/terms/{rename(name)}>"

    def value(text):
        return iri(text, host) if text in records else text if text[0] == '"' else f'"{text}"'

    return [
        (iri(key, host), RDF_TYPE, term(each))
        if name == "a"
        else (iri(key, host), LABEL if name == "name" else term(name), value(each))
        for key, record in records.items()
        for name, values in record.items()
        for each in (values if isinstance(values, list) else [values])
    ]
