import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.transform import resize
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from patchlens.core import Dataset, InputError, OneClassSimilarity, load_dataset
from patchlens.core.features import squares
from patchlens.core.similarity.one_class.matching import best_matches
from patchlens.core.similarity.one_class.synthetic import damaged
from tests.pictures import write_folder

SHAPE = 36, 48


@pytest.fixture(autouse=True)
def few_squares(monkeypatch):
    monkeypatch.setattr(squares, "SQUARES", 192)


def parts(count, seed=0, shape=SHAPE):
    """Plates with a rim and three pads, each under its own light and noise."""
    rng = np.random.default_rng(seed)
    plate = np.full(shape, 0.3)
    plate[3:-3, 3:-3] = 0.55
    for column in 8, 20, 32:
        plate[8:14, column : column + 6] = 0.85
    pictures = plate * rng.uniform(0.95, 1.05, (count, 1, 1)) + rng.normal(0, 0.02, (count, *shape))
    return pictures.clip(0, 1).astype(np.float32)


def spotted(count, seed=1, change=-0.35):
    """Parts with a spot of 3×3 pixels, and the middle of each spot."""
    pictures = parts(count, seed)
    places = np.random.default_rng(seed).integers((18, 6), (29, 40), (count, 2))
    for picture, (row, column) in zip(pictures, places, strict=True):
        picture[row : row + 3, column : column + 3] += change
    return pictures, places + 1.5


def area(model, good, defective):
    scores = model.decision_function(np.concatenate([good, defective]))
    return roc_auc_score([0] * len(good) + [1] * len(defective), scores)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    grid=st.tuples(st.integers(1, 5), st.integers(1, 6)),
    max_shift=st.sampled_from([0, 1, 2, None]),
    seed=st.integers(0, 99),
)
def test_matches_are_those_of_a_plain_search(grid, max_shift, seed):
    rng = np.random.default_rng(seed)
    new, templates = (rng.normal(size=(count, *grid, 4)).astype("f4") for count in (2, 3))
    seen = rng.random(grid) > 0.2
    found = best_matches(new, templates, seen, max_shift, searched=4)
    reach = 9 if max_shift is None else max_shift
    for picture, row, column in np.argwhere(np.broadcast_to(seen, (2, *grid))):
        distance, *place = min(
            (((new[picture, row, column] - templates[k, r, c]) ** 2).sum(), k, r, c)
            for k, r, c in np.ndindex(3, *grid)
            if seen[r, c] and max(abs(r - row), abs(c - column)) <= reach
        )
        got = [each[picture, row, column] for each in found]
        assert got == pytest.approx([distance, *place], rel=1e-4)


@pytest.mark.parametrize("features", ["pixels", "color", "edges", "dinov2"])
def test_good_parts_alone_find_a_spot_and_its_place(features):
    model = OneClassSimilarity(features=features).fit(parts(8))
    defective, places = spotted(6)
    assert area(model, parts(6, seed=2), defective) == 1
    assert model.predict(defective).tolist() == ["defective"] * 6
    for picture, place in zip(defective[:3], places, strict=False):
        why, comparison = model.explain(picture), model.compare(picture)
        assert why.score == pytest.approx(model.decision_function(picture[None])[0], abs=1e-4)
        assert comparison.score == pytest.approx(why.score, abs=1e-4)
        assert abs(np.subtract(comparison.peak(SHAPE), place)).max() < 4
        assert abs(np.unravel_index(why.evidence.argmax(), SHAPE) - place).max() < 5


def test_about_one_good_part_in_twenty_raises_an_alarm():
    # The rate holds on average over training sets, and varies much from one to the next.
    models = [OneClassSimilarity(features="pixels").fit(parts(60, seed)) for seed in range(4, 12)]
    alarms = [model.predict(parts(100, seed=3)) == "defective" for model in models]
    assert 0.02 < np.mean(alarms) < 0.1
    assert len(models[0].prototypes_) == 16


def test_one_odd_part_among_ten_good_ones_hides_no_defects():
    good = np.concatenate([parts(9), spotted(1, 9, 0.45)[0]])
    model = OneClassSimilarity(features="pixels").fit(good)
    assert (model.predict(spotted(10, change=-0.3)[0]) == "defective").all()
    assert (model.predict(parts(40, seed=2)) == "good").mean() > 0.8


def test_a_misplaced_pad_is_found_where_parts_are_aligned():
    moved = parts(5, seed=4)
    moved[:, 20:32, 5:17] = moved[:, 5:17, 5:17]
    near = OneClassSimilarity(features="pixels").fit(parts(8))
    anywhere = OneClassSimilarity(features="pixels", max_shift=None).fit(parts(8))
    assert near.decision_function(moved).min() > 1 + anywhere.decision_function(moved).max() / 2


def test_parts_that_lie_anywhere_are_matched_anywhere():
    def shifted(pictures, seed):
        steps = 3 * np.random.default_rng(seed).integers(0, 12, (len(pictures), 2))
        return np.array([np.roll(p, by, (0, 1)) for p, by in zip(pictures, steps, strict=True)])

    model = OneClassSimilarity(features="pixels").fit(shifted(parts(9), 0))
    assert model.reference_.max_shift is None
    assert area(model, shifted(parts(8, seed=2), 1), shifted(spotted(8)[0], 2)) > 0.95


def test_five_defects_help_and_blind_it_to_no_other_kind():
    good, (known, _), (faint, _) = parts(10), spotted(5, change=-0.15), spotted(60, 5, -0.09)
    alone = OneClassSimilarity(features="pixels").fit(good)
    helped = OneClassSimilarity("ok", "pixels")
    helped.fit(np.concatenate([good, known]), ["ok"] * 10 + ["dent"] * 5)
    others = parts(60, seed=2)
    assert area(helped, others, faint) > area(alone, others, faint) > 0.6
    assert area(helped, others, spotted(8, 6, 0.3)[0]) == 1
    assert helped.classes_.tolist() == ["ok", "dent"]
    assert helped.predict_proba(spotted(3)[0])[:, 1].min() > 0.5


def test_several_kinds_of_defect_become_one_class():
    images = np.concatenate([parts(6), spotted(4)[0]])
    data = Dataset.of(images, ["good"] * 6 + ["chip", "crack"] * 2)
    model = OneClassSimilarity(normal="good", features="pixels").fit(data)
    assert model.classes_.tolist() == ["good", "defective"]
    assert model.score(data) == 1
    scores = model.decision_function(data)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).decision_function(data), scores)
    assert np.array_equal(clone(model).fit(data).decision_function(data), scores)


@pytest.mark.parametrize("features", ["pixels", "edges", "dinov2"])
def test_painted_out_pixels_have_no_effect(features):
    mask = np.zeros(SHAPE, bool)
    mask[16:34, 4:44] = True
    model = OneClassSimilarity(features=features, mask=mask).fit(parts(4))
    scribbled, _ = spotted(2)
    assert np.array_equal(model.decision_function(scribbled), model.decision_function(parts(2, 1)))
    assert not model.explain(scribbled[0]).evidence[mask].any()
    assert not model.prototypes_[:, -40:-20, 30:-30].any()


@pytest.mark.parametrize("features", ["pixels", "dinov2"])
def test_it_sees_the_originals_in_their_own_proportions(tmp_path, features):
    write_folder(tmp_path, parts(4, shape=(40, 160)), ["good"] * 4)
    data = load_dataset(tmp_path, shape=(12, 12))
    model = OneClassSimilarity(features=features).fit(data)
    rows, columns = model.compare(data.batch[0]).heat.shape
    assert columns / rows == pytest.approx(4, rel=0.1)
    with pytest.raises(InputError, match="full detail"):
        model.predict(data.images)


@pytest.mark.parametrize("features", ["color", "edges", "dinov2"])
def test_grey_and_colour_originals_train_together(tmp_path, features):
    pictures = parts(4, shape=(40, 160))
    write_folder(tmp_path, [*pictures[:2], *pictures[2:, ..., None] * (1, 0.9, 0.8)], ["good"] * 4)
    data = load_dataset(tmp_path, shape=(12, 12))
    assert {data.batch.original(row).shape for row in range(4)} == {(40, 160, 3)}
    assert OneClassSimilarity(features=features).fit(data).prototypes_.shape[::3] == (4, 3)


def test_identical_good_parts_accept_a_copy_and_nothing_else():
    model = OneClassSimilarity(features="pixels").fit(parts(1).repeat(3, axis=0), groups=[0] * 3)
    assert model.predict(np.concatenate([parts(1), spotted(1)[0]])).tolist() == [
        "good",
        "defective",
    ]


@pytest.mark.parametrize(
    ("normal", "labels", "message"),
    [
        (None, ["a", "a", "b"], "Say which class is good.*'a', 'b'"),
        ("good", ["a", "a", "b"], "No picture has the good class 'good'"),
        ("b", ["a", "a", "b"], "at least two good pictures"),
        ("a", ["a", "a", ""], "no label"),
    ],
)
def test_labels_that_cannot_train_are_refused(normal, labels, message):
    with pytest.raises(InputError, match=message):
        OneClassSimilarity(normal, "pixels").fit(parts(3), labels)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    colour=st.sampled_from([(), (3,)]),
    seed=st.integers(0, 99),
)
def test_synthetic_defects_stay_in_range_and_spare_the_original(shape, colour, seed):
    picture = np.random.default_rng(seed).uniform(-2, 5, (*shape, *colour)).astype("f4")
    before = picture.copy()
    result = damaged(picture, (-2, 5), seed)
    assert np.array_equal(picture, before)
    assert result.shape == picture.shape
    assert -2.001 < result.min() <= result.max() < 5.001
    assert (result != picture).any()


def test_synthetic_defects_are_small_and_the_same_at_any_size():
    small, large = (1 - damaged(np.ones((side, side)), (0, 1), 3) for side in (150, 450))
    assert 0.005 < (large > 0).mean() < 0.05
    shrunk = large.reshape(150, 3, 150, 3).mean(axis=(1, 3))
    assert np.corrcoef(small.ravel(), shrunk.ravel())[0, 1] > 0.85


def test_synthetic_defects_raise_a_stain_more_than_a_good_part():
    def departures(synthetic_defects):
        model = OneClassSimilarity(features="pixels", synthetic_defects=synthetic_defects)
        model.fit(parts(8))
        pictures = np.concatenate([parts(10, seed=2), spotted(10)[0]])
        return (model.decision_function(pictures) + 1) * model.unit_

    good, stained = np.split(departures(True) / departures(False), 2)
    assert min(*good, *stained) > 0.9999
    assert stained.mean() - 1 > 3 * (good.mean() - 1)


def test_heat_is_the_geometric_mean_of_both_scales():
    model, picture = OneClassSimilarity(features="pixels").fit(parts(8)), spotted(1)[0]
    fine, coarse = (
        reference.compare(np.moveaxis(extractor.maps(picture), 1, 3))[0][0]
        for reference, extractor in zip(
            model.references_,
            [model.extractor, *squares.coarser(model.extractor, SHAPE)],
            strict=True,
        )
    )
    assert coarse.size < fine.size / 2
    enlarged = resize(coarse, fine.shape, order=1, mode="edge")
    heat = model.compare(picture[0]).heat
    assert heat * model.unit_ == pytest.approx(np.sqrt(fine * enlarged), rel=1e-4)


@pytest.mark.parametrize("features", ["pixels", "edges", "dinov2"])
def test_painted_out_pixels_of_training_pictures_have_no_effect(features):
    mask = np.zeros(SHAPE, bool)
    mask[16:34, 4:44] = True
    clean, scribbled = (
        OneClassSimilarity(features=features, mask=mask).fit(each).decision_function(parts(2))
        for each in (parts(4, 1), spotted(4, change=0.4)[0])
    )
    assert np.array_equal(clean, scribbled)
