"""The corpus in data/corpus, the checks on it, and the figures on its card."""

from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pytest

from symptomlab.datasets.posts import load_corpus, load_posts, load_supplementary
from symptomlab.paths import DATA
from symptomlab.posts.checklist import load_checklist
from symptomlab.posts.concepts import CONCEPTS, CONTRASTS, SYMPTOMS, VARIANTS
from symptomlab.posts.methods import METHODS, training_posts
from symptomlab.posts.quality import (
    INTENDED,
    agreement,
    bag_of_words_flip_accuracy,
    commonest_phrase_share,
    near_duplicates,
)

LABELS = list(SYMPTOMS)
EXTRA = ["fewshot", "mgenda", "mcouda", "backtranslation"]
FOR_THE_PRESET = ["contrasts", "pairs", "forum"]
TRAINING = ["base", *EXTRA, *FOR_THE_PRESET]
CARD = (DATA / "corpus" / "README.md").read_text(encoding="utf-8")
POST = "My sister has a nasty cough, so we are staying home tonight."


def is_case(posts):
    return posts[LABELS].any(axis=1)


def attributes_make_a_case(posts):
    in_a_case = {
        "evidence": ["direct", "indirect"],
        "timing": ["within_24h"],
        "recovery": ["ongoing", "partial"],
        "uncertainty": ["certain", "doubting"],
    }
    return posts[list(in_a_case)].isin(in_a_case).all(axis=1)


def our_texts():
    return pd.concat([load_corpus(name)["text"] for name in TRAINING])


def assert_apart(texts, others):
    assert near_duplicates(texts, others).to_dict("records") == []


@pytest.mark.parametrize(
    "edit",
    [
        POST,
        "MY SISTER has a nasty cough so we are staying home tonight!!",
        "My brother has a nasty cough, so we are staying home tonight.",
        "My sister has a bad cough, so we are staying home today.",
        "We are staying home tonight: my sister has a nasty cough.",
    ],
)
def test_a_light_edit_is_a_near_duplicate(edit):
    found = near_duplicates(["Lovely weather.", edit], ["The bus is late again.", POST])
    assert found[["text", "other"]].to_dict("index") == {1: {"text": edit, "other": POST}}


def test_a_shared_topic_is_no_near_duplicate():
    assert_apart(["This nasty cough kept my sister awake.", "", "🤧"], [POST, "?"])


def test_a_phrase_counts_once_a_text():
    texts = ["I have a cold, I have a cold", "i have a COLD!", "Fine.", "Not a cold at all"]
    assert commonest_phrase_share(texts) == ("i have a cold", 0.5)


def test_our_posts_are_apart_from_our_tests():
    checklists = [load_corpus(name)["Tweet"] for name in ("checklist", "checklist_wider")]
    assert_apart(our_texts(), pd.concat([*checklists, load_corpus("forum_held_out")["text"]]))


def test_the_checklists_parts_are_apart():
    assert_apart(load_checklist("development")["text"], load_checklist("test")["text"])


def test_practice_training_is_apart_from_the_practice_test():
    train, test = load_posts("practice")
    texts = pd.concat([training_posts(name, train, test)["text"] for name in EXTRA])
    texts = pd.concat([texts, *(load_corpus(name)["text"] for name in FOR_THE_PRESET)])
    assert_apart(texts.drop_duplicates(), test["text"])
    paraphrases = training_posts("backtranslation", train, test)
    assert not paraphrases["base_id"].isin(test["id"]).any()
    assert f"tests on {len(test)} of the independent posts" in CARD
    assert f"trains on the other {len(train):,}" in CARD


@pytest.mark.real_data
def test_our_posts_are_apart_from_the_public_tests():
    assert_apart(our_texts(), pd.concat([load_posts()[1]["text"], load_supplementary()["text"]]))


@pytest.mark.real_data
def test_medweb_training_is_apart_from_the_tests():
    train, test = load_posts()
    kept = training_posts("baseline", train, test)["text"]
    assert_apart(kept, pd.concat([load_corpus("checklist")["Tweet"], load_supplementary()["text"]]))
    assert train["text"].isin(test["text"]).any()
    assert not kept.isin(test["text"]).any()
    # Near-duplicates within MedWeb belong to its organisers' split, so they are only counted.
    close = near_duplicates(kept, test["text"])
    assert f"leaves {len(kept):,} posts. Of those, {len(close)} are" in CARD


@pytest.mark.parametrize("name", TRAINING)
def test_no_phrase_is_common(name):
    posts = load_corpus(name)
    independent = posts.drop_duplicates(
        next(key for key in ("base_id", "set", "id") if key in posts)
    )
    phrase, share = commonest_phrase_share(independent["text"])
    if name == "contrasts":
        assert f"“{phrase}” is in {share:.1%}" in CARD
    else:
        assert share <= 0.01, phrase


def test_no_phrase_is_common_among_checklist_sets():
    bases = load_corpus("checklist").query("type == 'direct_symptom'")
    phrase, share = commonest_phrase_share(bases["Tweet"])
    assert share <= 0.01, phrase


@pytest.mark.parametrize("name", TRAINING)
def test_posts_are_distinct_and_labelled_by_the_rule(name):
    posts = load_corpus(name)
    assert posts["id"].is_unique
    assert posts["text"].str.casefold().is_unique
    assert posts["text"].str.strip().ne("").all()
    assert posts[LABELS].isin([0, 1]).all(axis=None)
    assert posts[LABELS].mean().min() > 0.04
    for label, symptom in SYMPTOMS.items():
        if symptom.implies:
            assert (posts[symptom.implies] >= posts[label]).all()


def test_each_method_adds_as_many_posts_and_cases():
    assert {method.extra for method in METHODS.values()} == {None, *EXTRA}
    for name in EXTRA:
        assert is_case(load_corpus(name)).value_counts().to_dict() == {True: 1000, False: 1000}


@pytest.mark.parametrize("name", ["base", "mgenda", "mcouda", *FOR_THE_PRESET])
def test_attributes_decide_whether_a_post_is_a_case(name):
    posts = load_corpus(name)
    assert posts["id"][attributes_make_a_case(posts) != is_case(posts)].tolist() == []


@pytest.mark.parametrize(
    "name", ["base", "mgenda", "mcouda", "medweb_attributes", "second_labelling_attributes"]
)
def test_attributes_take_declared_values(name):
    table = load_corpus(name)
    for column, concept in CONCEPTS.items():
        assert set(table[column]) <= set(concept.values)


def test_a_family_is_a_base_post_and_three_edits():
    posts, base = load_corpus("mcouda"), load_corpus("base").set_index("id")
    families = is_case(posts).groupby(posts["base_id"])
    assert set(families.size()) == {4}
    assert set(families.sum()) == {2}
    bases = posts.query("id == base_id").drop(columns="base_id").set_index("id")
    assert len(bases) == families.ngroups
    pd.testing.assert_frame_equal(bases, base[base.index.str.startswith("c")])


def test_edits_stay_close_to_their_bases():
    posts = load_corpus("mcouda").set_index("id")
    edits = posts[posts.index != posts["base_id"]]
    bases = posts["text"][edits["base_id"]].to_numpy()

    def likeness(others):
        pairs = zip(edits["text"], others, strict=True)
        return np.array([SequenceMatcher(None, a, b).ratio() for a, b in pairs])

    own, next_family = likeness(bases), likeness(np.roll(bases, 3))
    assert np.median(own) > 0.6
    assert (own > next_family).mean() > 0.95


def test_each_independent_post_has_two_paraphrases_with_its_labels():
    posts, base = load_corpus("backtranslation"), load_corpus("base").set_index("id")
    independent = base.index[base.index.str.startswith("b")]
    assert len(independent) == 1000
    assert posts["base_id"].value_counts().to_dict() == dict.fromkeys(independent, 2)
    originals = base.loc[posts["base_id"]].reset_index()
    assert posts[LABELS].equals(originals[LABELS])
    assert (posts["text"] != originals["text"]).all()
    assert not posts["japanese"].map(str.isascii).any()


def test_checklist_shape():
    checklist = load_corpus("checklist")
    sets = checklist.groupby("new_ID")
    assert sets.ngroups >= 337
    assert all(sorted(variants) == sorted(VARIANTS) for _, variants in sets["type"])
    assert (sets[["symptom", "part"]].nunique() == 1).all(axis=None)
    assert checklist["Tweet"].is_unique
    counts = pd.crosstab(sets["symptom"].first(), sets["part"].first())
    assert set(counts.index) == {symptom.label for symptom in SYMPTOMS.values()}
    assert counts.sum(axis=1).min() >= 35
    assert (counts["development"] - counts.sum(axis=1) / 3).abs().max() < 1
    assert f"{counts['development'].sum()} sets, which leaves {counts['test'].sum()}" in CARD


def test_the_judges_scores_decide_which_sets_stay():
    kept, rejected = load_corpus("checklist"), load_corpus("checklist_rejects")
    scores = load_corpus("checklist_scores").set_index(["new_ID", "type"])
    written = pd.concat([kept, rejected]).set_index(["new_ID", "type"])
    assert sorted(scores.index) == sorted(written.index)
    assert scores.isin(range(1, 8)).all(axis=None)
    lowest = scores.min(axis=1).groupby("new_ID").min()
    assert set(kept["new_ID"]) == set(lowest.index[lowest >= 5])
    assert set(rejected["new_ID"]) == set(lowest.index[lowest < 5])
    assert f"{len(lowest)} sets of nine" in CARD
    assert f"{(lowest >= 5).sum()} sets were kept, and {(lowest == 5).sum()} of them" in CARD


def test_the_second_labelling_asks_each_checklist_text_about_its_own_concept():
    second = load_corpus("second_labelling_checklist")
    assert len(second.merge(load_corpus("checklist"), on=["new_ID", "type"])) == len(second)
    for contrast in CONTRASTS.values():
        for variant in (contrast.positive, contrast.negative):
            assert set(second["concept"][second["type"] == variant]) == {contrast.concept}
            assert INTENDED[variant] in CONCEPTS[contrast.concept].values


def test_public_posts_are_stored_as_row_numbers_only():
    attributes, supplementary = load_corpus("medweb_attributes"), load_corpus("supplementary")
    assert list(attributes) == ["row", *CONCEPTS]
    assert attributes["row"].tolist() == list(range(1920))
    assert list(supplementary) == ["row", "train_id", "flu_or_fever", "kind"]
    assert supplementary["row"].is_unique
    assert (supplementary["flu_or_fever"] == (supplementary["kind"] == "case")).all()
    assert f"{supplementary['flu_or_fever'].sum()} are positive" in CARD


@pytest.mark.parametrize("name", sorted(path.stem for path in (DATA / "corpus").glob("*.csv")))
def test_card_gives_each_files_size(name):
    table = load_corpus(name)
    cases = f" {is_case(table).sum():,} |" if name in TRAINING else ""
    assert f"| `{name}.csv` | {len(table):,} |{cases}" in CARD


def test_card_gives_the_agreement():
    for labelled, concept, items, agreeing, kappa in agreement().itertuples(index=False):
        assert f"| {labelled} | {concept} | {items} | {agreeing:.2f} | {kappa:.2f} |" in CARD


def test_card_gives_the_bag_of_words_scores():
    scores = bag_of_words_flip_accuracy()
    assert list(scores.index) == [*CONTRASTS, "all"]
    for contrast, from_development, from_edits in scores.itertuples():
        assert f"| {contrast} | {from_development:.2f} | {from_edits:.2f} |" in CARD


@pytest.mark.real_data
def test_card_counts_where_attributes_and_organisers_disagree():
    train, _ = load_posts()
    ours, theirs = attributes_make_a_case(train), is_case(train)
    assert (
        f"{(ours != theirs).sum()} of {len(train):,} rows: {(theirs & ~ours).sum()} are cases "
        f"only by the organisers' labels, and {(ours & ~theirs).sum()} only"
    ) in CARD
