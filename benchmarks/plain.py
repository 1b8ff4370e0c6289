"""The peer: the same FMU's CVODE side, in the Gymnasium env that one would write with FMPy."""

import gymnasium
import numpy as np
from fmpy.fmi2 import FMU2Slave

from pycosim.control.cost import WEIGHTS, default_weights
from pycosim.roads import parse_road
from pycosim.roads.base import SPEED
from pycosim.vehicles.ports import STATES, scale_of

PERIOD, STEPS, FORCE_LIMIT = 0.01, 1000, 2500.0


class PlainEnv(gymnasium.Env):
    """It holds the road for each period and takes its reward at the period's end, which is as cheap as it gets."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (len(STATES),))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, fmu):
        self.open(fmu)
        self.inputs = [fmu.variables[name].reference for name in ("force", "road")]
        self.outputs = [fmu.variables[name].reference for name in (*STATES, "bodyAcceleration")]
        self.scales = np.array([scale_of(name) for name in STATES], np.float32)

    def open(self, fmu):
        description = fmu.description
        identifier = description.coSimulation.modelIdentifier
        self.fmu = FMU2Slave(guid=description.guid, unzipDirectory=str(fmu.folder), modelIdentifier=identifier)
        self.fmu.instantiate()
        self.road = parse_road("iso:B")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.fmu.reset()
        self.set_parameters()
        self.fmu.setupExperiment()
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()
        self.np_random.random()  # Our env draws its speed first, and then the same road.
        self.heights, self.count = self.road_at((np.arange(STEPS) + 0.5) * PERIOD * SPEED).tolist(), 0
        return np.zeros(len(self.scales), np.float32), {}

    def road_at(self, places):
        return self.road.profile(self.np_random, SPEED, STEPS * PERIOD)(places)

    def set_parameters(self):
        pass

    def advance(self):
        self.fmu.doStep(self.count * PERIOD, PERIOD)

    def step(self, action):
        force = FORCE_LIMIT * min(1.0, max(-1.0, float(action[0])))
        self.fmu.setReal(self.inputs, [force, self.heights[self.count]])
        self.advance()
        self.count += 1
        *states, acceleration = self.fmu.getReal(self.outputs)
        cost = acceleration**2 + WEIGHTS["travel"] * states[0] ** 2
        cost += WEIGHTS["tireDeflection"] * states[2] ** 2 + WEIGHTS["force"] * force**2
        return np.array(states, np.float32) / self.scales, -cost, False, self.count == STEPS, {}


class PlainWholeCarEnv(PlainEnv):
    """The same for a car with several corners."""

    def __init__(self, vehicle):
        self.open(vehicle.fmu)
        ports, weights, self.layout = vehicle.ports, default_weights(vehicle.ports), vehicle.layout
        read = list(dict.fromkeys([*ports.states, *weights]))
        self.inputs = [vehicle.fmu.variables[name].reference for name in (*ports.forces, *ports.roads)]
        self.outputs = [vehicle.fmu.variables[name].reference for name in read]
        self.weights = np.array([weights.get(name, 0) for name in read])
        self.scales = np.array([scale_of(name) for name in ports.states], np.float32)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self.scales.shape)
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(ports.forces),))

    def road_at(self, places):
        tracks = self.road.tracks(self.np_random, SPEED, STEPS * PERIOD, self.layout.track)
        return np.column_stack([curve(places) for curve in self.layout.roads(tracks)])

    def step(self, action):
        forces = [FORCE_LIMIT * min(1.0, max(-1.0, one)) for one in action.tolist()]
        self.fmu.setReal(self.inputs, forces + self.heights[self.count])
        self.advance()
        self.count += 1
        values = np.array(self.fmu.getReal(self.outputs))
        observation = values[: len(self.scales)].astype(np.float32) / self.scales
        return observation, -self.weights @ values**2, False, self.count == STEPS, {}
