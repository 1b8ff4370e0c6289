"""For PythonFMU3: two tanks in a row that take Euler steps, with arrays, whole numbers and switches."""

import pythonfmu3 as fmi

INPUT, OUTPUT = {"causality": fmi.Fmi3Causality.input}, {"causality": fmi.Fmi3Causality.output}
PARAMETER = {"causality": fmi.Fmi3Causality.parameter, "variability": fmi.Fmi3Variability.fixed}
DISCRETE = {"variability": fmi.Fmi3Variability.discrete}


class Tanks(fmi.Fmi3Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.time, self.pumps, self.running, self.full = 0.0, 1, True, False
        self.inflow, self.drain, self.level = [0.0, 0.0], [2.0, 1.0], [0.0, 0.0]
        self.register_variable(fmi.Float64("time", causality=fmi.Fmi3Causality.independent))
        for name, role in {"inflow": INPUT, "drain": PARAMETER, "level": OUTPUT}.items():
            access = {"getter": lambda n=name: getattr(self, n), "setter": lambda v, n=name: setattr(self, n, list(v))}
            self.register_variable(fmi.Float64(name, dimensions=[fmi.Dimension(start="2")], **access, **role))
        self.register_variable(fmi.Int32("pumps", **INPUT, **DISCRETE))
        self.register_variable(fmi.Boolean("running", **INPUT, **DISCRETE))
        self.register_variable(fmi.Boolean("full", **OUTPUT, **DISCRETE))

    def do_step(self, time, step):
        upper, lower = (self.pumps * self.running * flow for flow in self.inflow)
        down, out = (rate * level for rate, level in zip(self.drain, self.level, strict=True))
        self.level = [self.level[0] + step * (upper - down), self.level[1] + step * (lower + down - out)]
        self.full = self.level[1] > 1
        return True
