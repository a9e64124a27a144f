import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.config import Duration, duration_text, load_config, parse_config
from benchwatch_bn.errors import InputError
from tests.support.rig import PUMP


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (PUMP.replace("unit =", "unti ="), r"sensors\.pressure\.unti: unknown key; .* 'unit'"),
        (PUMP.replace("low = 100", 'low = "x"'), r"sensors\.pressure\.limits\.low: expected float"),
        (PUMP.replace("low = 100", "low = nan"), r"sensors\.pressure\.limits: low must be below"),
        (PUMP.replace('"data"', '"dat"'), "clock: cannot be 'dat'; did you mean 'data'"),
        (PUMP.replace('"10m"', '"10 parsecs"'), "commissioning: '10 parsecs' is not a duration"),
        (PUMP.replace('bench = "pump"', ""), "the key bench is missing"),
        (PUMP.replace('bench = "pump"', 'bench = "a/#"'), "bench: the bench name"),
        (PUMP.replace("{ pressure =", "{ presure ="), r"faults\.clog\.effects: .* 'pressure'"),
        (PUMP.replace("{ pressure =", "{ speed ="), "speed is an operating point"),
        (PUMP.replace('"low" }', '"lwo" }'), r"effects\.pressure: cannot be 'lwo'"),
        (PUMP.replace('sensor = "speed"', 'sensor = "rpm"'), r"running\.sensor: there is no"),
        (PUMP + "[faults.flow]", "a fault cannot be named 'flow'"),
        (PUMP + "[alarms]\nraise_at = 1.0", r"alarms\.raise_at: expected float < 1"),
        (PUMP + "[alarms]\nraise_at = 0.5", "clear_at .* is above raise_at"),
        (PUMP + '[network]\nedges = [["flow", "heat"], ["heat", "flow"]]', "make a cycle"),
        (PUMP + '[network]\nedges = [["clog", "speed"]]', "only another operating point"),
        (PUMP.replace("above = 400", "above = nan"), "running: above must be a finite"),
        (PUMP.replace("low = 100, ", ""), r"pressure\.limits: give low, high or both"),
        (PUMP.replace('"10m"', f'"{10**20}d"'), "commissioning: .* is not a duration"),
        (PUMP + "[oops", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=range(21),
)
def test_a_bad_config_names_its_key(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_config(text)


def test_the_environment_overrides_any_key():
    config = parse_config(
        PUMP.replace("sensors.heat", "sensors.Oil-Heat"),
        {
            "BENCHWATCH_HTTP__PORT": "0",
            "BENCHWATCH_BENCH": "7",
            "BENCHWATCH_STEP": "0.5",
            "BENCHWATCH_SENSORS__OIL_HEAT__LIMITS": "{ high = 90 }",
            "BENCHWATCH_HOME": "not a key",
        },
    )
    assert (config.http.port, config.bench, config.step) == (0, "7", 0.5)
    assert config.sensors["Oil-Heat"].limits.high == 90


def test_every_name_of_a_config_leads_to_one_store(tmp_path):
    (tmp_path / "pump.toml").write_text(PUMP.replace("\n", "\r\n"), "utf-8-sig")
    (tmp_path / "link.toml").symlink_to("pump.toml")
    assert load_config(tmp_path / "link.toml").state_dir == str(tmp_path / "pump.state")


def test_effects_may_differ_by_state():
    graded = 'states = ["healthy", "a", "b"]\neffects = { flow = "low", b = { flow = -9 } }'
    fault = parse_config(f"{PUMP}[faults.leak]\n{graded}").faults["leak"]
    assert (fault.effects_of("a"), fault.effects_of("b")) == ({"flow": "low"}, {"flow": -9})


@given(st.integers(1, 10**9))
def test_a_duration_reads_back(milliseconds):
    assert Duration.parse(duration_text(milliseconds / 1000)) == pytest.approx(milliseconds / 1000)
