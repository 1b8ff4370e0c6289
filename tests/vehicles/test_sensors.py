import gymnasium
import numpy as np
import pytest
import truth

import pycosim

ID = "pycosim/QuarterCar-v0"
TIMES = 0.01 * np.arange(1, 61)


def readings(count=1, steps=60, **settings):
    envs = gymnasium.make_vec(ID, count, **settings)
    envs.reset(seed=4)
    return np.array([envs.step(np.zeros(count))[0] for _ in range(steps)], float)


@pytest.mark.parametrize("delays", [(0.003, 0.027, 0), (0.0042, 0.0117, 0.01), (0, 0.005, 0.015)])
def test_each_sensor_has_its_own_delay(delays):
    names = ("tireDeflection", "wheelVelocity", "bodyAcceleration")
    stated = {name: delay for name, delay in zip(names, delays, strict=True) if delay}
    seen = readings(observations=dict.fromkeys(names, 1), delay=stated)[:, 0]
    fine = np.linspace(0, 0.6, 6001)
    exact = truth.exact([0] * 6000, pycosim.Scenario().setup.heights((4,))(np.linspace(0, 0.6, 12_001)), 1e-4)
    for k, (name, delay) in enumerate(zip(names, delays, strict=True)):
        assert truth.error(seen[:, k], np.interp(TIMES - delay, fine, np.r_[0, exact[name]])) < 1e-3


@pytest.mark.parametrize(("bandwidth", "delay"), [(5, 0), (40, 0.013), (3000, 0.02)])
def test_a_bandwidth_is_a_lag_of_first_order_before_the_sampling(bandwidth, delay):
    road = {"road": "sine:amplitude=0.001,frequency=33", "observations": {"road": 0.001}}
    seen = readings(bandwidth={"road": f"{bandwidth}Hz"}, delay=delay, **road)[:, 0, 0]
    time, gain = np.maximum(TIMES - delay, 0), 1 / (1 + 33j / bandwidth)
    exact = (gain * (np.exp(66j * np.pi * time) - np.exp(-2 * np.pi * bandwidth * time))).imag
    assert seen == pytest.approx(exact, abs=1e-4)


def test_a_bias_is_fixed_or_drawn_for_each_episode_and_readings_are_rounded_last():
    settings = {"observations": {"travel": 1e-3, "bodyVelocity": 1, "wheelVelocity": 1}, "road": "bump:height=0"}
    biases = {"travel": "1.3mm", "bodyVelocity": (-0.1, 0.3)}
    seen = readings(300, 5, bias=biases, quantisation={"travel": "0.5mm"}, noise={"travel": "0.2mm"}, **settings)
    assert set(np.unique(seen[..., 0].round(5))) == {0.5, 1, 1.5, 2}
    assert seen[..., 0].mean() == pytest.approx(1.3, abs=0.03)
    assert not np.ptp(seen[..., 1], axis=0).any()
    assert np.quantile(seen[0, :, 1], [0, 0.5, 1]) == pytest.approx([-0.1, 0.1, 0.3], abs=0.03)
    assert not seen[..., 2].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bias": {"travle": 1}}, "Did you mean 'travel'"),
        ({"delay": {"travel": "-1ms"}}, "delay is"),
        ({"bandwidth": {"travel": 0}}, "bandwidth of travel"),
        ({"quantisation": {"travel": "1kg"}}, "quantisation of travel"),
    ],
)
def test_a_wrong_sensor_is_refused(settings, message):
    with pytest.raises(pycosim.InputError, match=message):
        gymnasium.make(ID, **settings)
