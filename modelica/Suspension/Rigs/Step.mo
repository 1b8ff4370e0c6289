within Suspension.Rigs;
block Step "Value that changes once"
  parameter Real before = 0 "Value until the step";
  parameter Real after = before "Value from the step on";
  parameter Units.Time startTime = 0 "Time of the step";
  Interfaces.RealOutput y "Value"
    annotation (Placement(transformation(origin={110,0}, extent={{-10,-10},{10,10}})));
equation
  y = if time < startTime then before else after;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{-70,-40},{0,-40},{0,40},{70,40}}, color={0,0,0}),
      Text(extent={{-150,105},{150,145}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>A constant, unless <code>after</code> differs from <code>before</code>.</p>
</html>"));
end Step;
