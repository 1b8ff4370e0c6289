"""For PythonFMU3: a bouncing ball with Model Exchange."""

import pythonfmu3 as fmi

STATE = {"variability": fmi.Fmi3Variability.continuous, "initial": fmi.Fmi3Initial.exact}


class Ball(fmi.Fmi3SlaveBase, fmi.ModelExchange):
    def __init__(self, **options):
        super().__init__(**options)
        self.time, self.height, self.velocity, self.gravity, self.bounces = 0.0, 1.0, 0.0, -9.81, 0
        output, flowing = fmi.Fmi3Causality.output, fmi.Fmi3Variability.continuous
        self.register_variable(fmi.Float64("time", causality=fmi.Fmi3Causality.independent, variability=flowing))
        self.register_variable(fmi.Float64("height", causality=output, **STATE), has_event_indicator=True)
        self.register_variable(fmi.Float64("velocity", **STATE))
        self.register_variable(fmi.Float64("rise", derivative=1, variability=flowing, getter=lambda: self.velocity))
        self.register_variable(fmi.Float64("gravity", derivative=2, variability=flowing))
        self.register_variable(fmi.Int32("bounces", causality=output, variability=fmi.Fmi3Variability.discrete))

    def get_continuous_state_derivatives(self):
        return [self.velocity, self.gravity]

    def get_event_indicators(self):
        return [self.height]

    def update_discrete_states(self):
        hit = self.height <= 0 and self.velocity < 0
        if hit:
            self.height, self.velocity, self.bounces = 1e-300, -0.8 * self.velocity, self.bounces + 1
        return fmi.Fmi3UpdateDiscreteStatesResult(valuesOfContinuousStatesChanged=hit)
