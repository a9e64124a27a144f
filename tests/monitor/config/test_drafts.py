import tomllib

from hypothesis import given
from hypothesis import strategies as st

from benchwatch.config.drafts import Names, TomlTable, render_config
from benchwatch.config.values import check_name


@given(st.text(), st.text(), st.text())
def test_any_text_stays_text(key, value, comment):
    keys = {key: [value, {key: 1.5}, True]}
    tables = [
        TomlTable(("a", key), keys, comment, {key: comment}),
        TomlTable(("b",), keys, disabled=True),
    ]
    assert tomllib.loads(render_config(tables)) == {"a": {key: keys}}


@given(st.lists(st.text(max_size=100) | st.sampled_from(["a", "A", "a_2"])))
def test_derived_names_are_valid_and_distinct(texts):
    names = list(map(Names().derive, texts))
    for name in names:
        check_name(name, "sensor")
    assert len({name.casefold() for name in names}) == len(texts)
