within Suspension.Components;
model Damper "Linear damper"
  extends Interfaces.Compliant;
  parameter Units.Damping damping(min=0) = 1000 "Damping rate";
equation
  tension = damping*der(extension);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-50,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-30},{25,30}}, lineColor={0,127,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{55,30},{-50,30},{-50,-30},{55,-30}}, color={0,127,0}),
      Line(points={{25,0},{100,0}}, color={0,127,0})}),
    Documentation(info="<html>
<p>Has one rate for bump and rebound, at any speed.</p>
<pre>
tension = damping*der(extension)
</pre>
</html>"));
end Damper;
