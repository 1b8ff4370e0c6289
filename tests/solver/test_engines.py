"""The two engines against each other, and what must not depend on a lane's neighbours."""

import numpy as np
import pytest
import truth

from pycosim.roads import parse_road
from pycosim.solver import threads
from pycosim.solver.engines.equations import EquationEngine
from pycosim.vehicles.vehicle import Vehicle

PERIODS = 100


def ride(preset, seeds, road="iso:D", **options):
    """Samples by lane, with a payload, a road and commands from each lane's seed."""
    car, randoms = Vehicle.load(preset, {"bodyMass": 400}), [np.random.default_rng(seed) for seed in seeds]
    options = {"samples": 3, "driven": car.ports.driven, **options}
    with car.open_batch(len(seeds), 0.01 / 3, car.commands, **options) as batch:
        assert isinstance(batch.engine, EquationEngine) == (options.get("engine") != "fmu")
        for lane, random in enumerate(randoms):
            batch.set("bodyMass", random.uniform(250, 600), lane)
            batch.drive(lane, "road", parse_road(road).profile(random, 20, 1), 20)
        commands = np.array([random.uniform(0, 1, (PERIODS, len(car.commands))) for random in randoms])
        commands[:, :, 0] = 3000 * (commands[:, :, 0] - 0.5)
        batch.reset()
        record = []
        for period in range(PERIODS):
            batch.inputs[:, [batch.input_column[name] for name in car.commands]] = commands[:, period]
            assert not batch.advance()
            record.append(np.concatenate([batch.samples, batch.tapped[:, None]], axis=1))
        return dict(zip(batch.column, np.transpose(record, (3, 1, 0, 2)), strict=True))


@pytest.mark.parametrize("preset", ["sedan", "air-sedan"])
def test_the_equations_at_the_default_tolerance_match_the_converged_binary(preset):
    ours, exact = ride(preset, range(4)), ride(preset, range(4), engine="fmu", tolerance=1e-10)
    assert exact["tireLoad"].min() == 0
    for name in truth.STATES:
        assert max(truth.error(a.ravel(), b.ravel()) for a, b in zip(ours[name], exact[name], strict=True)) < 1e-3


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_a_lane_depends_on_neither_its_neighbours_nor_the_threads(engine):
    crowd, alone = ride("air-sedan", range(21), engine=engine, threads=2), ride("air-sedan", [18], engine=engine)
    assert all(np.array_equal(crowd[name][18], alone[name][0]) for name in crowd)


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_the_tap_gives_the_outputs_between_two_samples(engine):
    tapped = ride("sedan", [0], "iso:B", engine=engine, tap=0.01 / 2, tolerance=1e-9)
    car = ride("sedan", [0], "iso:B", engine=engine, tap=0.02 / 3, tolerance=1e-9)
    assert np.array_equal(car["tireDeflection"][..., -1], car["tireDeflection"][..., 2])
    between = tapped["road"][0, :, -1]
    random = np.random.default_rng(0)
    random.uniform()
    assert between == pytest.approx(
        parse_road("iso:B").profile(random, 20, 1)(0.2 * np.arange(PERIODS) + 0.1), abs=1e-9
    )


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, files, count):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16))
    assert threads.cores.__wrapped__() == count
