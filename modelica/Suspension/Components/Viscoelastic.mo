within Suspension.Components;
model Viscoelastic "Spring in series with a damper, after Maxwell"
  extends Interfaces.Compliant(tension(start=0, fixed=true, nominal=10));
  parameter Units.Stiffness stiffness(min=0) = 1500 "Stiffness in fast motion";
  parameter Units.Time relaxationTime(min=1e-6) = 0.05 "Time in which a held force falls by 63%";
equation
  der(tension) = stiffness*der(extension) - tension/relaxationTime;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-78,0},{-72,-24},{-60,24},{-48,-24},{-36,24},{-24,-24},{-12,24},{-6,0},{15,0}}, color={0,127,0}),
      Rectangle(extent={{15,-24},{50,24}}, lineColor={0,127,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{70,24},{15,24},{15,-24},{70,-24}}, color={0,127,0}),
      Line(points={{50,0},{100,0}}, color={0,127,0})}),
    Documentation(info="<html>
<p>Adds stiffness in fast motion and none at rest. It damps most at the angular frequency
<code>1/relaxationTime</code>.</p>
<pre>
der(tension) = stiffness*der(extension) - tension/relaxationTime
</pre>
</html>"));
end Viscoelastic;
