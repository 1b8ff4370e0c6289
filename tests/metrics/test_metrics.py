import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pycosim
from pycosim.metrics import comfort, weighting
from pycosim.metrics.trace import quadrature


@pytest.mark.parametrize("rate", [100, 1000])
@pytest.mark.parametrize(("frequency", "gain"), [(1, 0.482), (4, 0.967), (8, 1.036), (16, 0.768), (31.5, 0.405)])
def test_a_logged_sine_is_weighted_at_any_rate(rate, frequency, gain):
    time = np.arange(120 * rate) / rate
    np.savetxt(
        "log.csv", np.c_[time, 1 + 0.1 * np.sin(2 * np.pi * frequency * time)], "%.7f", ",", header="t [s],az [g]"
    )
    result, amplitude = pycosim.comfort("log.csv"), 0.980665
    assert result.rms == pytest.approx(amplitude / np.sqrt(2), rel=1e-4)
    assert result.aw == pytest.approx(gain * amplitude / np.sqrt(2), rel=4e-3)
    assert result.vdv == pytest.approx(gain * amplitude * (120 * 3 / 8) ** 0.25, rel=4e-3)


def test_wk_against_the_whole_table(data):
    table = np.genfromtxt(data / "tables" / "iso2631_wk_wd_third_octave.csv", delimiter=",", names=True)
    assert np.abs(weighting.wk(table["f_exact_hz"])) == pytest.approx(table["wk_iso8041_1"], rel=1e-3)


def test_saw_tooth_bursts(data):
    time, cycle = np.arange(0, 60, 1e-4), 2 * np.pi / 100
    for line in (data / "tables" / "iso8041_wk_sawtooth_burst.csv").read_text().split()[1:]:
        cycles, *expected = line.split(",")
        since = (time - 1) % 10
        saw = 2 * ((since if cycles != "continuous" else time) / cycle + 0.5) % 2 - 1
        result = comfort.assess(saw if cycles == "continuous" else saw * (since < int(cycles) * cycle), 1e4)
        assert [result.aw, result.vdv, result.mtvv] == pytest.approx(list(map(float, expected[:3])), rel=0.01), cycles


def test_the_spine_filter_against_the_standards_digital_one(data):
    b, a = np.loadtxt(data / "tables" / "iso2631_5_annexD_filter_256hz.csv", delimiter=",", skiprows=1).T
    frequency = np.array([0.5, 2, 4, 5, 8, 15, 30])
    digital = signal.freqz(b, a, frequency, fs=256)[1]
    assert np.abs(weighting.seat_to_spine(frequency)) == pytest.approx(np.abs(digital), abs=0.04)


def test_the_shock_doses_worked_example():
    dose = comfort.shock_dose(40 * np.sin(np.linspace(0, 10 * np.pi, 1001)))
    assert dose == pytest.approx(55.97, abs=0.01)
    assert comfort.shock_risk(dose, comfort.Exposure(days=120, age=20, years=20)) == pytest.approx(
        (1.22, 0.37), abs=0.006
    )


@pytest.mark.parametrize(
    ("aw", "hours", "band", "zone"),
    [
        (0.3, 8, "not uncomfortable", "below caution"),
        (0.55, 8, "a little to fairly uncomfortable", "caution"),
        (1.1, 8, "uncomfortable", "above caution"),
        (1.1, 2, "uncomfortable", "caution"),
    ],
)
def test_bands_and_zones(aw, hours, band, zone):
    sine = aw / 1.036 * np.sqrt(2) * np.sin(2 * np.pi * 8 * np.arange(10_000) / 200)
    result = comfort.assess(sine, 200, comfort.Exposure(hours))
    assert (result.band, result.health_zone) == (band, zone)


@given(st.integers(2, 60))
def test_quadrature_is_exact_for_a_cubic(intervals):
    assert quadrature(intervals) @ np.linspace(0, 1, intervals + 1) ** 3 == pytest.approx(1 / 4)


@pytest.mark.parametrize("stamps", ["rounded", "jittered"])
def test_uneven_stamps_give_the_same_comfort(stamps):
    time = np.arange(8000) / 256 + (stamps == "jittered") * np.random.default_rng(0).uniform(0, 0.002, 8000)
    written = time.round(2) if stamps == "rounded" else time
    np.savetxt(
        "log.csv", np.c_[written, np.sin(2 * np.pi * 8 * time)], delimiter=",", header="time [s],acceleration [m/s2]"
    )
    assert pycosim.comfort("log.csv").aw == pytest.approx(1.036 / np.sqrt(2), rel=5e-3)


def test_unlabelled_g_is_not_read_as_si():
    np.savetxt("log.txt", np.c_[np.arange(500) / 100, 1 + 0.1 * np.sin(np.arange(500))])
    with pytest.raises(pycosim.InputError, match="--unit acceleration=g"):
        pycosim.comfort("log.txt")


def test_wd_and_we():
    frequency = np.array([0.5, 1, 2, 4, 8])
    assert np.abs(weighting.wd(frequency)) == pytest.approx([0.853, 1.011, 0.890, 0.512, 0.253], abs=1e-3)
    assert np.abs(weighting.we(frequency)) == pytest.approx([0.862, 0.880, 0.512, 0.253, 0.125], abs=1e-3)


def test_the_total_value_of_a_log_at_100_hz_and_at_a_seat():
    time = np.arange(12_000) / 100
    one, four, eight = (np.sqrt(2) * np.sin(2 * np.pi * hertz * time) for hertz in (1, 4, 8))
    log = {"t [s]": time, "pitch [deg]": time, "acc_x [m/s2]": one, "acc_z [m/s2]": 9.81 + 0.5 * four}
    assert pycosim.comfort(log).aw == pytest.approx(0.5 * 0.967, rel=4e-3)
    braking = pycosim.comfort(log, columns={"longitudinalAcceleration": "acc_x"})
    assert (braking.aw, braking.a8) == pytest.approx((np.hypot(0.5 * 0.967, 1.011), 1.4 * 1.011), rel=4e-3)

    log |= {"PITCH ACC [RAD/S2]": four, "rollAcceleration [deg/s2]": np.degrees(2 * eight)}
    angles = [0.4 * 0.253, 0.63 * 2 * 0.125]
    assert pycosim.comfort(log).aw == pytest.approx(np.linalg.norm([0.5 * 0.967, *angles]), rel=4e-3)
    # The nose goes down as the body goes up, so a seat half a metre ahead does not move with either.
    seated = pycosim.comfort(log, seat="0.5,0.4,300mm")
    translations = {"vertical": 0.4 * 2 * 1.036, "longitudinal": 0.3 * 0.512, "lateral": 0.3 * 2 * 0.253}
    assert seated.axes == pytest.approx(translations | {"roll": 2 * 0.125, "pitch": 0.253}, rel=6e-3)
    assert seated.aw == pytest.approx(np.linalg.norm([*translations.values(), *angles]), rel=4e-3)

    gyro = {"t [s]": time, "az [m/s2]": 0 * time, "gyro_y [deg/s]": np.degrees(one) / (2 * np.pi)}
    assert pycosim.comfort(gyro, columns={"pitchRate": "gyro_y"}).aw == pytest.approx(0.4 * 0.880, rel=4e-3)
    with pytest.raises(pycosim.InputError, match="no roll or pitch"):
        pycosim.comfort(gyro, seat=[1])
