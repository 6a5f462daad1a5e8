from patchlens.core.progress import listening, track


def heard_of(parts):
    heard = []
    with listening(heard.append):
        for _ in track(range(parts), "outer"):
            list(track(range(2), "inner"))
    return [each[:3] for each in heard]


def test_the_outermost_loop_is_reported():
    assert heard_of(2) == [("outer", 0, 2)] * 3 + [("outer", 1, 2)] * 3


def test_a_loop_over_one_item_lets_the_loop_inside_report():
    assert heard_of(1) == [("outer", 0, 1), ("inner", 0, 2), ("inner", 1, 2)]
