within Suspension.Components;
model Lever "Rigid lever with a constant motion ratio"
  parameter Units.Ratio ratio = 1 "Travel of flange_b per travel of flange_a, both from the pivot";
  Interfaces.Flange flange_a "Wheel end"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange flange_b "Spring seat"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange pivot "On the body"
    annotation (Placement(transformation(origin={0,-100}, extent={{-10,-10},{10,10}})));
equation
  flange_b.s = pivot.s + ratio*(flange_a.s - pivot.s);
  flange_a.f = -ratio*flange_b.f;
  pivot.f = (ratio - 1)*flange_b.f;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-60,0},{-60,40},{0,40}}, color={0,127,0}),
      Line(points={{0,0},{100,0}}, color={0,127,0}),
      Rectangle(extent={{-6,-62},{6,46}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Polygon(points={{0,-58},{-24,-90},{24,-90}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,55},{150,95}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Has no mass and no loss, and is linear, so it holds for small angles. A spring on <code>flange_b</code>
acts at the wheel with its force times <code>ratio</code>, and its stiffness times the square.</p>
</html>"));
end Lever;
