from patchlens.core.text import some_of


def test_a_list_is_only_cut_where_that_saves_something():
    assert some_of("abc") == "a, b, c"
    assert some_of("abcd") == "a, b, c, d"
    assert some_of("abcde") == "a, b, c and 2 more"
