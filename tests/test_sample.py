from support import sample

from firmgraph.domain.labels import CollaborationType, Direction, Strength


def test_every_firm_has_both_profiles_and_no_two_share_one():
    firms = sample("firms")
    assert len(firms) >= 200
    assert firms["description_zh"].str.contains("[\u4e00-\u9fff]{4}").all()
    assert firms["description"].str.len().min() > 100
    assert all(
        firms[column].is_unique for column in ("id", "name", "description", "description_zh")
    )


def test_links_are_between_listed_firms():
    for name, fewest in (("supply", 700), ("competitors", 300), ("annotations", 400)):
        ends = sample(name).iloc[:, :2]
        assert len(ends.drop_duplicates()) >= fewest
        assert set(ends.to_numpy().ravel()) <= set(sample("firms")["id"])


def test_labels_cover_every_class_and_hard_negatives():
    labels = sample("annotations")
    for column, classes in (
        ("type", CollaborationType),
        ("direction", Direction),
        ("strength", Strength),
    ):
        assert set(labels[column]) == {"", *classes}
    assert labels["note"].str.startswith("hard negative").sum() >= 50
