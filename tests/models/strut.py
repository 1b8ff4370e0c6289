"""For PythonFMU3: a spring and a damper, whose force is worked out only in a step."""

import pythonfmu3 as fmi


class Strut(fmi.Fmi3Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.time = self.compression = self.compressionVelocity = self.force = 0.0
        roles = {"time": "independent", "compression": "input", "compressionVelocity": "input", "force": "output"}
        for name, role in roles.items():
            self.register_variable(fmi.Float64(name, causality=fmi.Fmi3Causality[role]))

    def do_step(self, time, step):
        self.force = 24e3 * self.compression + 200 * self.compressionVelocity
        return True
