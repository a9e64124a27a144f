from hypothesis import given
from hypothesis import strategies as st

from benchwatch.pipeline.labels.spans import resolve, subtract
from benchwatch_adapters.store.records import Label

labels = st.lists(
    st.builds(
        lambda start, length, **rest: Label(
            id="", start=start, end=length and start + length - 1, **rest
        ),
        start=st.integers(0, 12),
        length=st.none() | st.integers(1, 6),
        faults=st.dictionaries(st.sampled_from("ab"), st.sampled_from(["healthy", "x", "y"])),
        timeline=st.integers(1, 2),
    ),
    max_size=6,
)
POINTS = [(timeline, time / 2) for timeline in (1, 2) for time in range(40)]


def truth(spans, timeline, time):
    found = [s.faults for s in spans if s.timeline == timeline and s.start <= time < s.stop]
    assert len(found) <= 1
    return found[0] if found else None


@given(labels)
def test_the_latest_label_that_names_a_fault_decides_it(labels):
    spans = resolve(labels)
    for timeline, time in POINTS:
        named = None
        for label in labels:
            end = time if label.end is None else label.end
            if label.timeline == timeline and label.start <= time <= end:
                named = (named or {}) | label.faults
        expected = named and {name: state for name, state in named.items() if state != "healthy"}
        assert truth(spans, timeline, time) == expected


@given(labels, labels, st.booleans())
def test_subtracting_spans_agrees_point_by_point(ours, theirs, only_alike):
    ours, theirs = resolve(ours), resolve(theirs)
    rest = subtract(ours, theirs, only_alike)
    for point in POINTS:
        own, other = truth(ours, *point), truth(theirs, *point)
        is_covered = other == own if only_alike else other is not None
        assert truth(rest, *point) == (None if is_covered else own)
