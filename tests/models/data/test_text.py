from dataclasses import replace

import numpy as np
import pytest

from support.graphs import NAME, dataset_of, iri
from withprob.models.arrays import NO_IDS
from withprob.models.data.graph import Relation
from withprob.models.data.text import stem, words_of


@pytest.mark.parametrize(
    ("literal", "words"),
    [
        ('"Red-shifted GALAXIES, 2nd ed."@en', ["red", "shifted", "galaxies", "2nd", "ed"]),
        ('"one\\ntwo \\"three\\""', ["one", "two", "three"]),
        ('"Große Straße"@de', ["grosse", "strasse"]),
        ('"Cafe\u0301 ﬁn"', ["café", "fin"]),
        ('"Красный Гигант"@ru', ["красный", "гигант"]),
        ('"नीला तारा"@hi', ["नीला", "तारा"]),
        ('"نَجْم أحمر"@ar', ["نَجْم", "أحمر"]),
        ('"붉은 거성"@ko', ["붉은", "거성"]),
        ('"红巨星 Ia 型"@zh', ["红巨", "巨星", "ia", "型"]),
        ('"ดาวแดง"@th', ["ดา", "าว", "วแ", "แด", "ดง"]),
        ('""', []),
    ],
)
def test_words_are_found_in_any_script(literal, words):
    assert words_of(literal) == words


def test_forms_of_a_word_share_a_stem():
    assert stem("star") == stem("stars") != stem("start")
    assert stem("astronomy") == stem("astronomical")


def test_a_rare_word_weighs_more_than_a_common_one():
    names = ["red giant", "blue giant", "cool giant", "red dwarf"]
    dataset = dataset_of([(iri(n), NAME, f'"{name}"') for n, name in enumerate(names)])
    text, node = dataset.text, dataset.graph.nodes.find([iri(0)])
    weights = np.log((4 + 1) / (np.array([2, 3]) + 0.5))
    found = text.words[node].toarray()[0, text.vocabulary.find(["red", "giant"])]
    np.testing.assert_allclose(found, weights / np.linalg.norm(weights), rtol=1e-5)


def test_a_graph_without_strings_has_no_text():
    assert dataset_of([(iri("a"), iri("p"), iri("b"))]).text is None


GIANTS = dataset_of([(iri(n), NAME, f'"{name} giant"') for n, name in enumerate(["red", "blue", "cool", "zebra"])])


def renamed(names, erased=()):
    """The giants' graph and text after these nodes have been given one name each, or none."""
    graph = GIANTS.graph
    nodes = graph.nodes.after([t for pair in names.items() for t in pair if t and t not in graph.nodes.all()], NO_IDS)
    named = dict(zip(*map(nodes.take, graph.relations[NAME].ends()), strict=True)) | names
    ends = (nodes.find(end) for end in zip(*(pair for pair in named.items() if pair[1]), strict=True))
    gone = nodes.find(erased)
    graph = replace(graph, nodes=nodes.after([], gone), relations={NAME: Relation.of(*ends, np.False_)})
    return graph, GIANTS.text.after(graph, GIANTS.layout, np.append(nodes.find(list(names)), gone))


def test_a_new_node_is_read_by_the_weights_as_they_stand():
    graph, text = renamed({iri("new"): '"Red Giant"'})
    first, new = graph.nodes.find([iri(0), iri("new")])
    for name in "words", "names", "grams":
        before, after = getattr(GIANTS.text, name).toarray(), getattr(text, name).toarray()
        np.testing.assert_array_equal(after[: len(before)], before)
        np.testing.assert_allclose(after[new], before[first], rtol=1e-6)
    assert graph.nodes.take(text.sources[[new]].indices) == ['"Red Giant"']


def test_two_new_nodes_share_a_new_word():
    graph, text = renamed({iri("a"): '"quasar"', iri("b"): '"Quasars"'})
    assert text.vocabulary.all() == [*GIANTS.text.vocabulary.all(), "quasar"]
    assert text.words[graph.nodes.find([iri("a"), iri("b")])].toarray().tolist() == [[0, 0, 0, 0, 0, 1]] * 2


def test_words_that_no_node_has_any_more_are_blanked():
    graph, text = renamed({iri(3): None, iri(1): '"cool"'}, erased=[iri(3), '"zebra giant"', '"blue giant"'])
    assert text.vocabulary.all() == ["", "cool", "giant", "red", ""]
    assert text.vocabulary.find(["zebra", "red", "giant"]).tolist() == [-1, 3, 2]
    assert {"zeb", "blu", "coo", "gia"} & set(text.weights.grams.all()) == {"coo", "gia"}
    assert text.counts.tolist() == [0, 2, 2, 1, 0]
    assert graph.nodes.take(text.sources.indices) == ['"red giant"', '"cool"', '"cool giant"']
