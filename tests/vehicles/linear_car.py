"""A linear car on any number of wheels, written out independently of the Modelica. The data are CommonRoad's."""

import numpy as np
from scipy import linalg


def car(mass, roll, pitch, axles, tracks, unsprung, springs, dampers, bars, tire):
    """As values for `full-car`. Each sequence has an entry for each axle."""
    return {
        "bodyMass": mass,
        "rollInertia": roll,
        "pitchInertia": pitch,
        "cornerX": np.repeat(axles, 2),
        "cornerY": np.kron(tracks, [0.5, -0.5]),
        "wheelMass": np.full(2 * len(axles), unsprung / 2),
        "stiffness": np.repeat(springs, 2),
        "damping": np.repeat(dampers, 2),
        "frontBarStiffness": bars[0],
        "rearBarStiffness": bars[1],
        "tireStiffness": np.full(2 * len(axles), tire),
    }


COMPACT = car(
    1094.5, 244.0, 1342.3, (0.884, -1.509), (1.390, 1.423), 65.7, (21898, 21898), (1459, 1459), (12880, 0), 189786
)
SALOON = car(
    965.7, 207.3, 1565.8, (1.156, -1.423), (1.387, 1.364), 63.8, (24453, 19636), (1786, 1649), (6915, 2644), 158294
)
VAN = car(
    1316.6, 479.9, 2204.3, (1.151, -1.321), (1.574, 1.544), 81.1, (33577, 39125), (2406, 2770), (33948, 7731), 212642
)
TRUCK = car(
    9000, 6000, 35000, (2.6, -0.9, -2.2), (2.0, 1.8, 1.8), 700, (2e5, 1.5e5, 1.5e5), (15e3, 9e3, 9e3), (0, 0), 1.2e6
)


def matrices(car):
    """Mass, damping, stiffness, the road's force, and the travels. The order is heave, pitch, roll, and the wheels."""
    x, y = car["cornerX"], car["cornerY"]
    travel = np.hstack([np.c_[np.ones(len(x)), -x, y], -np.eye(len(x))])
    mass = np.diag([car["bodyMass"], car["pitchInertia"], car["rollInertia"], *car["wheelMass"]])
    # The payload's upward, forward and leftward velocity, from those of the body.
    px, py, pz = (car.get(f"payload{axis}", 0) for axis in "XYZ")
    moves = np.array([[1, -px, py], [0, pz, 0], [0, 0, -pz]])
    load = car.get("payloadMass", 0)
    # Nothing holds the body horizontally, so there it yields, and only the reduced mass counts.
    reduced = load * car["bodyMass"] / (load + car["bodyMass"])
    mass[:3, :3] += moves.T @ np.diag([load, reduced, reduced]) @ moves
    stiffness = travel.T @ np.diag(car["stiffness"]) @ travel + np.diag([0, 0, 0, *car["tireStiffness"]])
    for k, bar in ((0, "frontBarStiffness"), (2, "rearBarStiffness")):
        twist = (travel[k] - travel[k + 1]) / (y[k] - y[k + 1])
        stiffness += car[bar] * np.outer(twist, twist)
    road = np.vstack([np.zeros((3, len(x))), np.diag(car["tireStiffness"])])
    return mass, travel.T @ np.diag(car["damping"]) @ travel, stiffness, road, travel


def poles(car):
    mass, damping, stiffness, *_ = matrices(car)
    lower = -linalg.solve(mass, np.hstack([stiffness, damping]))
    return linalg.eigvals(np.vstack([np.eye(len(mass), 2 * len(mass), len(mass)), lower]))


def gains(car, waves, speed):
    """Each signal's complex gain from the left and from the right track, by wave number in cycles a metre."""
    mass, damping, stiffness, road, travel = matrices(car)
    s, x, y = 2j * np.pi * speed * waves[:, None, None], car["cornerX"], car["cornerY"]
    heights = np.exp(-s * (x.max() - x)[:, None] / speed) * np.c_[y > 0, y < 0]
    places = np.linalg.solve(mass * s**2 + damping * s + stiffness, road @ heights)
    found = {f"{name}Acceleration": (s**2 * places)[:, k] for k, name in enumerate(("body", "pitch", "roll"))}
    for k in range(len(x)):
        found |= {f"travel[{k + 1}]": travel[k] @ places, f"tireDeflection[{k + 1}]": places[:, 3 + k] - heights[:, k]}
    return found


def rms_on_class_b(car, speed=80 / 3.6):
    waves = np.geomspace(0.011, 10, 4000)
    spectrum = 64e-6 * (waves / 0.1) ** -2
    coherence = (1 + (2 * np.pi * waves * 2 * car["cornerY"][0] / 5.3) ** 2) ** -2.2
    powers = {
        name: abs(left) ** 2 + abs(right) ** 2 + 2 * coherence * (left * right.conj()).real
        for name, gain in gains(car, waves, speed).items()
        for left, right in [gain.T]
    }
    return {name: np.trapezoid(power * spectrum, waves) ** 0.5 for name, power in powers.items()}
