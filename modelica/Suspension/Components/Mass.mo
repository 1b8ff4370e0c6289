within Suspension.Components;
model Mass "Rigid mass"
  parameter Units.Mass mass = 1 "Mass";
  Interfaces.Flange flange_a "Lower end"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange flange_b "Upper end"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Units.Length s(start=0, fixed=true, stateSelect=StateSelect.always) "Position";
  Units.Velocity v(start=0, fixed=true, stateSelect=StateSelect.always) "Velocity";
  Units.Acceleration a "Acceleration";
initial equation
  assert(mass > 0, "A mass must be positive");
equation
  flange_a.s = s;
  flange_b.s = s;
  der(s) = v;
  der(v) = a;
  mass*a = flange_a.f + flange_b.f;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-70},{50,70}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,80},{150,120}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>A point mass that starts at rest. Its weight is part of the static load, so no gravity acts here.</p>
<pre>
mass*a = flange_a.f + flange_b.f
</pre>
</html>"));
end Mass;
