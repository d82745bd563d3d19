"""The order of files does not matter, and an undo leaves what would be there without it."""

from collections import defaultdict
from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st
from support import facts, table

from firmgraph import InputError
from firmgraph.domain.mentions import Mention, Source, Use
from firmgraph.graph.mentions import Mentions
from firmgraph.ingest.matching import Resolution

NAMES = ["Ford", "Ford Motor Company", "FORD MOTOR CO", "Delta", "Delta Inc", "Delta AG", "Elm"]
names = st.sampled_from(NAMES)
cells = st.sampled_from([*NAMES, "f", "d", "FRD", "F"])
# One id always has one name, since of two claims to an id the older is met.
ids_and_names = st.sampled_from([("f", "Ford Motor Company"), ("d", "Delta Inc")])
ids_and_names |= st.tuples(st.just(""), names)
firm_rows = st.tuples(
    ids_and_names,
    st.sampled_from(["", "", "FRD", "F"]),
    st.sampled_from(["", "", "Ford"]),
    st.sampled_from(["", "", "Peru", "Chile"]),
).map(lambda row: (*row[0], *row[1:]))
link_rows = st.tuples(
    cells, cells, st.sampled_from([",", "2020,", "2015,2016"]), st.sampled_from(["", "5", "7"])
)


def tables_of(header, rows):
    lists = st.lists(rows, min_size=1, max_size=4)
    return lists.map(lambda some: table(header, *map(",".join, some)))


tables = st.one_of(
    tables_of("id,name,ticker,aliases,country", firm_rows),
    tables_of("supplier,customer,start,end,amount", link_rows),
    tables_of("company,competitor", st.tuples(cells, cells)),
)
corrections = st.one_of(
    st.tuples(
        st.sampled_from(["merge", "split", "remove_link"]), st.tuples(cells, cells), st.just({})
    ),
    st.tuples(st.just("remove"), st.tuples(cells), st.just({})),
    st.tuples(st.just("edit"), st.tuples(cells), st.just({"country": None, "aliases": "Elm"})),
    st.tuples(st.just("edit_link"), st.tuples(cells, cells), st.just({"end": "2021"})),
)


def as_mention(row):
    id_, name, ticker, alias, country = row
    identifiers, aliases = (f"ticker:{ticker}",) * bool(ticker), (alias,) * bool(alias)
    return Mention(Use.ROW, "", id_, name, identifiers, country, aliases=aliases)


mention_lists = st.lists(firm_rows.map(as_mention), max_size=4, unique=True)
mention_lists |= st.lists(cells.map(lambda text: Mention(Use.LINK_END, text)), unique=True)


@settings(max_examples=150)
@given(st.lists(mention_lists, min_size=2, max_size=3))
def test_mentions_make_the_same_firms_in_any_order(imports):
    def firms(order):
        sources = [
            Source(str(i), place, place, mentions=imports[i], firms=[""] * len(imports[i]))
            for place, i in enumerate(order, 1)
        ]
        clusters = Resolution(sources).clusters.values()
        return {frozenset(member.key for member in cluster.members) for cluster in clusters}

    first, *others = map(firms, permutations(range(len(imports))))
    assert all(other == first for other in others)


def replay(graph, steps):
    """Do these steps on an empty graph, and return the id of each one's import, if it made one."""
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    import_ids = []
    for step in steps:
        if not isinstance(step, tuple):
            import_ids.append(graph.ingest(step).files["import"][0])
            continue
        method, firms, fields = step
        try:
            import_ids.append(getattr(graph, method)(*firms, **fields))
        except InputError:
            import_ids.append(None)
    return import_ids


def firms_and_links(graph):
    """Each firm as the set of its mentions, since the first file chooses its spelling."""
    firms = defaultdict(frozenset)
    for source in Mentions(graph._store).sources.values():
        for member in source.members():
            firms[source.firms[member.position]] |= {member.key}
    # The mentions that await a lone letter.
    firms.pop("", None)
    assert len(firms) == graph.totals()["firms"]
    links = {}
    for (a, type_, b), fields in (fact for fact in facts(graph) if isinstance(fact[0], list)):
        ends = (firms[a], firms[b])
        links[type_, ends if type_ == "SUPPLIES" else frozenset(ends)] = fields
    return set(firms.values()), links


@settings(max_examples=8)
@given(st.lists(tables, min_size=2, max_size=3, unique_by=str))
def test_files_give_the_same_firms_and_links_in_any_order(graph, files):
    found = []
    for order in (files, files[::-1]):
        replay(graph, [file.drop(columns="amount", errors="ignore") for file in order])
        found.append(firms_and_links(graph))
    assert found[0] == found[1]


@settings(max_examples=8)
@given(st.lists(tables, min_size=2, max_size=4, unique_by=str), st.data())
def test_undoing_a_file_leaves_what_the_others_alone_give(graph, files, data):
    undone = data.draw(st.integers(0, len(files) - 1))
    if import_id := replay(graph, files)[undone]:
        graph.undo(import_id)
    after_undo = facts(graph, provenance=True)
    replay(graph, files[:undone] + files[undone + 1 :])
    assert after_undo == facts(graph, provenance=True)


@settings(max_examples=8)
@given(st.lists(corrections, min_size=1, max_size=3), tables, st.data())
def test_undoing_corrections_leaves_what_the_files_alone_give(graph, changes, later, data):
    links = [f"{a},{b},2020,3" for a, b in zip(NAMES, NAMES[3:] + NAMES[:3], strict=True)]
    firms = table("id,name,ticker,country", "f,Ford Motor Company,FRD,Peru", "d,Delta Inc,,")
    first = [firms, table("supplier,customer,start,amount", *links)]
    made = replay(graph, [*first, *changes, later])[2:-1]
    for import_id in data.draw(st.permutations(list(filter(None, made)))):
        graph.undo(import_id)
    after_undo = facts(graph, provenance=True)
    replay(graph, [*first, later])
    assert after_undo == facts(graph, provenance=True)
