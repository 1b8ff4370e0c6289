"""Gradients, against central differences of the FMU's own binary at a tight tolerance."""

import numpy as np
import pytest
import torch
import truth
from scipy import linalg

import pycosim
from pycosim.learning.torch_step import Advance
from pycosim.roads import parse_road
from pycosim.solver.tape import Tape
from pycosim.vehicles.vehicle import Vehicle


def test_a_linear_cars_gradient_is_the_matrix_exponential():
    step = pycosim.TorchStep("sedan", period=0.02, parameters={"tireLiftOff": False})
    order = [step.states.index(name) for name in ("body.s", "body.v", "wheel.s", "wheel.v")]
    by_state, by_force = torch.autograd.functional.jacobian(
        lambda state, force: step(state, {"force": force})[0][0],
        (step.initial_state(1) + 0.001, torch.tensor([300.0], dtype=torch.float64)),
    )
    a, b = truth.matrices()
    exact = linalg.expm(0.02 * np.block([[a, b[:, :1]], [np.zeros((1, 5))]]))
    assert by_state[order][:, 0, order].numpy() == pytest.approx(exact[:4, :4], rel=1e-4)
    assert by_force[order, 0].numpy() == pytest.approx(exact[:4, 4], rel=1e-4)


def differences(batch, start, inputs, directions, loss):
    """The slope of a loss along each direction of the first state and the inputs, with a pair of lanes for each."""
    signs, count = np.tile([1.0, -1.0], len(directions[0]))[:, None], len(directions[0])
    batch.reset()
    batch.place(start + signs * np.repeat(directions[0], 2, axis=0), 0.0, batch.states.copy())
    outputs = []
    for k, row in enumerate(inputs):
        batch.inputs[:] = row + signs * np.repeat(directions[1][:, k], 2, axis=0)
        assert not batch.advance()
        outputs.append({name: batch.outputs[:, column].copy() for name, column in batch.column.items()})
    return loss(outputs).reshape(count, 2) @ [0.5, -0.5], outputs


def test_gradients_through_friction_stops_and_lift_off():
    parameters, periods, random = {"bumpGap": 0.03, "friction": 60}, 25, np.random.default_rng(0)
    step = pycosim.TorchStep("air-sedan", parameters=parameters)
    given = {
        "force": random.uniform(-1500, 1500, periods),
        "road": np.where(np.arange(periods) < 10, 0.04, -0.02),
        "roadVelocity": np.zeros(periods),
        "valve": random.uniform(0.1, 0.9, periods),
        "damperCommand": random.uniform(0.1, 0.9, periods),
    }
    inputs = torch.tensor(np.column_stack([given[name] for name in step.inputs]), requires_grad=True)

    def loss(outputs):
        return sum(row["bodyAcceleration"] ** 2 + 1e4 * row["travel"] ** 2 + 1e-5 * row["pressure"] for row in outputs)

    rest = step.initial_state(1)
    state = start = step(rest, {"force": 500, "valve": 0.5})[0].requires_grad_()
    outputs = []
    for row in inputs:
        state, signals = step(state, dict(zip(step.inputs, row, strict=True)))
        outputs.append(signals)
    loss(outputs).backward()

    # Each state alone, and then each input along a random history.
    size, width = start.shape[1], len(step.inputs)
    scales = (state - rest).abs().detach().numpy()[0] + 1e-9
    directions = [
        np.vstack([1e-4 * np.diag(scales), np.zeros((width, size))]),
        np.zeros((size + width, periods, width)),
    ]
    for j, name in enumerate(step.inputs):
        directions[1][size + j, :, j] = 1e-5 * (np.ptp(given[name]) or 1) * random.uniform(0, 1, periods)
    car = Vehicle.load("air-sedan", parameters)
    with car.open_batch(2 * (size + width), 0.01, step.inputs, tolerance=1e-11, engine="fmu") as batch:
        wanted, seen = differences(batch, start.detach().numpy(), inputs.detach().numpy(), directions, loss)
    assert min(row["tireLoad"][0] for row in seen) == 0 and max(row["stopForce"][0] for row in seen) > 1000
    found = directions[0] @ start.grad[0].numpy() + (directions[1] * inputs.grad.numpy()).sum(axis=(1, 2))
    assert found == pytest.approx(wanted, rel=1e-3, abs=1e-9)


def test_an_event_that_moves_carries_a_gradient(case):
    """With dry friction the first half swing is a shifted cosine, and the second is shifted the other way."""
    step = pycosim.TorchStep(case("Switches"), period=0.3, parameters={"friction": 1})
    start, (x, v) = step.initial_state(1), map(step.states.index, "xv")
    start[0, v] = -0.5
    start.requires_grad_()
    step(step(start)[0])[1]["x"].backward()

    point = torch.tensor([0.21, -0.5], dtype=torch.float64, requires_grad=True)
    reach, turn = torch.hypot(point[0] - 1 / 64, point[1] / 8), np.pi + torch.atan2(point[1] / 8, point[0] - 1 / 64)
    (-1 / 64 - (reach - 2 / 64) * torch.cos(8 * 0.6 - turn)).backward()
    assert start.grad[0, [x, v]].numpy() == pytest.approx(point.grad.numpy(), rel=1e-4)
    assert step.states[-1] == "time"


def test_samples_and_the_tap_carry_gradients_on_a_road():
    def ride(forces):
        car, options = Vehicle.load("sedan"), {"samples": 3, "tap": 0.004, "driven": {"road": "roadVelocity"}}
        with car.open_batch(len(forces), 0.01 / 3, ["force"], tolerance=1e-9, **options) as batch:
            tape = Tape(batch)
            for lane in range(batch.size):
                batch.drive(lane, "road", parse_road("iso:D").profile(np.random.default_rng(1), 20, 1), 20)
            batch.reset()
            states, total = torch.from_numpy(batch.states.copy()), 0
            for force in forces.unbind(1):
                states, samples = Advance.apply(tape, states, force[:, None] * torch.eye(3, dtype=torch.float64)[0])
                total += samples[:, :, batch.column["bodyAcceleration"]].square() @ torch.arange(1.0, 6).double()
        return total

    forces = torch.tensor(np.random.default_rng(0).uniform(-900, 900, (1, 10)), requires_grad=True)
    ride(forces).backward()
    nudges = 0.5 * torch.eye(10, dtype=torch.float64)
    wanted = ride(forces.detach() + nudges) - ride(forces.detach() - nudges)
    assert forces.grad[0].numpy() == pytest.approx(wanted.numpy(), rel=1e-4)


def test_a_step_depends_only_on_its_arguments():
    step = pycosim.TorchStep("air-sedan")
    forces = torch.linspace(-2000, 2000, 11, dtype=torch.float64)
    first = step(step.initial_state(11), {"force": forces})[0]
    step(first, {"road": 0.05})
    assert torch.equal(step(step.initial_state(11), {"force": forces})[0], first)
    assert torch.equal(step(step.initial_state(1), {"force": forces[9]})[0][0], first[9])


def test_what_has_no_equations_is_refused(case):
    with pytest.raises(pycosim.InputError, match=r"no gradients, because of the equation .*delay"):
        pycosim.TorchStep(case("Delays"))
    with pytest.raises(pycosim.InputError, match="no gradients, because a Python function"):
        pycosim.TorchStep("sedan", spring=lambda compression, velocity: 2e4 * compression)
    step = pycosim.TorchStep("sedan")
    with pytest.raises(pycosim.InputError, match="Did you mean 'force'"):
        step(step.initial_state(2), {"Force": 1.0})
    for inputs, message in ((torch.zeros(2), "a dict by name"), ({"road": "1mm"}, "a number or a tensor")):
        with pytest.raises(pycosim.InputError, match=message):
            step(step.initial_state(2), inputs)
