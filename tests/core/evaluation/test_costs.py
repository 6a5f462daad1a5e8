"""A prediction's time includes its features, even where they are cached."""

from time import thread_time

from patchlens.core import SmoothSVM, load_dataset
from patchlens.core.evaluation import costs
from patchlens.core.evaluation.comparison import compare
from patchlens.core.features.network.tokens import Tokeniser
from tests.pictures import patterned, write_folder


def test_a_prediction_on_the_network_includes_its_pass(tmp_path, monkeypatch):
    """The clock is a fake one, on which a pass takes an hour."""
    passes, tokens = [], Tokeniser.tokens
    monkeypatch.setattr(Tokeniser, "tokens", lambda *given: passes.append(0) or tokens(*given))
    monkeypatch.setattr(costs, "thread_time", lambda: thread_time() + 3600 * len(passes))
    monkeypatch.setattr(costs, "_network_seconds", costs._network_seconds.__wrapped__)
    data = load_dataset(write_folder(tmp_path, *patterned(2, 5)))
    *_, result = compare(data, {"network": SmoothSVM(features="dinov2"), "pixels": SmoothSVM()})
    hours = {name: round(each.predict_seconds / 3600) for name, each in result.outcomes.items()}
    assert hours == {"network": 1, "pixels": 0}
