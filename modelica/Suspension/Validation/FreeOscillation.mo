within Suspension.Validation;
model FreeOscillation "A mass on a spring follows the cosine of theory"
  extends Interfaces.Example;
  Components.Fixed ground "Support"
    annotation (Placement(transformation(origin={0,-40}, extent={{-10,-10},{10,10}})));
  Components.Spring spring(stiffness=24000) "Spring"
    annotation (Placement(transformation(origin={0,-10}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Mass body(mass=365, s(start=0.01)) "Mass, released 10 mm up"
    annotation (Placement(transformation(origin={0,24}, extent={{-10,10},{10,-10}}, rotation=90)));
  Units.Length exact = 0.01*cos(sqrt(spring.stiffness/body.mass)*time) "Position by theory";
equation
  assert(abs(body.s - exact) < 1e-6, "The motion departs from theory");
  connect(ground.flange, spring.flange_a)
    annotation (Line(points={{0,-40},{0,-20}}, color={0,127,0}));
  connect(spring.flange_b, body.flange_a)
    annotation (Line(points={{0,0},{0,14}}, color={0,127,0}));
  annotation (
    experiment(StopTime=3, Interval=0.005, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>body.s</code> and <code>exact</code>: they coincide, at 1.29 Hz.</p>
</html>"));
end FreeOscillation;
