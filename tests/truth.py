"""The linear quarter car, written out independently of the Modelica."""

import numpy as np
from scipy import linalg

SEDAN = {"bodyMass": 365, "wheelMass": 43, "stiffness": 24e3, "damping": 1000, "tireStiffness": 350e3, "tireDamping": 0}
STATES = ("bodyPosition", "bodyVelocity", "wheelPosition", "wheelVelocity")


def matrices(**changes):
    """A, and B for the force, the road and the road's velocity."""
    body, wheel, k, c, kt, ct = (SEDAN | changes).values()
    a = np.array([[0, body, 0, 0], [-k, -c, k, c], [0, 0, 0, wheel], [k, c, -k - kt, -c - ct]])
    b = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0], [-1, kt, ct]])
    masses = np.array([[body], [body], [wheel], [wheel]])
    return a / masses, b / masses


def exact(forces, road, period, **changes):
    """Signals at the end of each period, for held forces and a road that is linear between its even samples."""
    a, b = matrices(**changes)
    pieces = (len(road) - 1) // len(forces)
    full = np.zeros((7, 7))
    full[:4], full[5, 6] = np.hstack([a, b]), 1
    step, state, rows = linalg.expm(full * period / pieces), np.zeros(7), []
    for k, slope in enumerate(np.diff(road) * pieces / period):
        state[4:] = forces[k // pieces], road[k], slope
        state = step @ state
        if (k + 1) % pieces == 0:
            rows.append([*state[:4], full[1] @ state, state[0] - state[2], state[2] - state[5]])
    return dict(zip((*STATES, "bodyAcceleration", "travel", "tireDeflection"), np.array(rows).T, strict=True))


def bouncing(time):
    """The height of a ball dropped from 1 m with a restitution of 0.8, and its bounces so far."""
    fall = np.sqrt(2 / 9.81)
    impacts = fall * np.cumsum([1, 2 * 0.8, 2 * 0.8**2])
    bounces = np.searchsorted(impacts, time)
    since = time - np.r_[0, impacts][bounces]
    return np.where(bounces, 9.81 * fall * 0.8**bounces * since, 1) - 9.81 / 2 * since**2, bounces


def error(values, reference):
    """Relative RMS error."""
    return np.linalg.norm(np.subtract(values, reference)) / np.linalg.norm(reference)


def play(env, actions, seed=0):
    """Every signal after each action."""
    env.reset(seed=seed)
    rows = []
    for action in actions:
        env.step(action)
        rows.append(env.unwrapped.signals)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
