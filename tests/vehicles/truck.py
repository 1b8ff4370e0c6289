"""For PythonFMU3: a truck with six wheels in arrays. Its names are its own, and its travel is compression in mm."""

import linear_car
import numpy as np
import pythonfmu3 as fmi

MASS, DAMPING, STIFFNESS, ROAD, TRAVEL = linear_car.matrices(linear_car.TRUCK)
FLOWING = {"variability": fmi.Fmi3Variability.continuous}


class Truck(fmi.Fmi3SlaveBase, fmi.ModelExchange):
    def __init__(self, **options):
        super().__init__(**options)
        self.time, self.states, self.inputs = 0.0, np.zeros(18), {"Fact": np.zeros(6), "zr": np.zeros(6)}
        self.register_variable(fmi.Float64("time", causality=fmi.Fmi3Causality.independent, **FLOWING))
        for k in range(18):
            access = {"getter": lambda k=k: self.states[k], "setter": lambda v, k=k: self.states.put(k, v)}
            self.register_variable(fmi.Float64(f"x{k}", initial=fmi.Fmi3Initial.exact, **FLOWING, **access))
        for k in range(18):
            rate = {"derivative": k + 1, "getter": lambda k=k: self.get_continuous_state_derivatives()[k]}
            self.register_variable(fmi.Float64(f"dx{k}", **rate, **FLOWING))
        for name, array in self.inputs.items():
            self._array(
                name, array.copy, causality=fmi.Fmi3Causality.input, setter=lambda v, a=array: a.put(range(6), v)
            )
        self._array("jounce", lambda: -1000 * TRAVEL @ self.states[:9], causality=fmi.Fmi3Causality.output)
        self._array("tyre", lambda: self.states[3:9] - self.inputs["zr"], causality=fmi.Fmi3Causality.output)

    def _array(self, name, read, **more):
        six = [fmi.Dimension(start="6")]
        self.register_variable(fmi.Float64(name, dimensions=six, getter=lambda: read().tolist(), **FLOWING, **more))

    def get_continuous_state_derivatives(self):
        places, speeds = self.states[:9], self.states[9:]
        forces = ROAD @ self.inputs["zr"] + TRAVEL.T @ self.inputs["Fact"] - DAMPING @ speeds - STIFFNESS @ places
        return [*speeds, *(forces / MASS.diagonal())]
