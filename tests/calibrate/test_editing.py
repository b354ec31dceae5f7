"""Values are changed in a scenario's text, however it was typed, and the rest of it stays."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from dds.calibrate.yaml_editing import Editor
from dds.errors import InputError

STYLES = [
    "# mine\ntravel:\n  detour: 1.3  # ours\n  handover:\n    pickup: 1 min\n\nseeds: 3\n",
    "travel: {detour: 1.3, handover: {pickup: 1 min}}  # ours\n# mine\nseeds: 3",
    "---\r\nseeds: 3\r\ntravel:\r\n    # mine\r\n    handover: {pickup: 1 min}\r\n    'detour': 1.3  # ours\r\n",
    "travel: {\n  detour: 1.3,  # ours\n  handover: {pickup: '1 min'}  # mine\n}\nseeds: 3\n",
]
KEYS = [("step",), ("travel", "detour"), ("travel", "handover", "pickup"), ("travel", "traffic", "empty")]
TEXTS = st.sampled_from(["4 min", "18:00", "3%", "null", "1e3", "a: #b", "代驾"])
VALUES = TEXTS | st.integers(0, 99) | st.dictionaries(TEXTS, TEXTS, min_size=1)


@given(st.sampled_from(STYLES), st.lists(st.tuples(st.sampled_from(KEYS), VALUES), max_size=4))
def test_any_changes_read_back_and_comments_survive(text, changes):
    editor, expected = Editor(text, "city.yaml"), YAML(typ="safe").load(text)
    for key, value in changes:
        editor.put(key, value, "measured (somehow)")
        section = expected
        for name in key[:-1]:
            section = section.setdefault(name, {})
        section[key[-1]] = value
    assert YAML(typ="safe").load(editor.text) == expected
    assert editor.text.count("# mine") == editor.text.count("# ours") == 1
    assert all(editor.mark(key) == "measured (somehow)" for key, _ in changes)


def test_a_new_mark_replaces_the_old_one_and_no_other_line_changes():
    editor = Editor("a:   1   # GUESSED (why)  # ask Li\nb:   [2,3]\n", "city.yaml")
    editor.put(("a",), 5, "fitted (how)")
    assert editor.text == f"{'a: 5':<34}# fitted (how)  # ask Li\nb:   [2,3]\n"


def test_a_value_that_an_anchor_shares_is_refused():
    editor = Editor("travel:\n  empty_speed: &v 20 km/h\n  loaded_speed: *v\n", "city.yaml")
    with pytest.raises(InputError, match=r"extends: city\.yaml"):
        editor.put(("travel", "empty_speed"), "15 km/h")
