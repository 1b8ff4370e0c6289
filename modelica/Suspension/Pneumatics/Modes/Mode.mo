within Suspension.Pneumatics.Modes;
record Mode "A driving mode"
  parameter Units.Length rideHeight = 0 "Body height above design height";
  parameter Units.Ratio valve = 1 "1 is open and 0 is shut";
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-90,-70},{90,70}}, lineColor={64,64,64}, fillColor={255,215,136}, fillPattern=FillPattern.Solid, radius=15),
      Line(points={{-90,23},{90,23}}, color={0,0,0}),
      Line(points={{-90,-23},{90,-23}}, color={0,0,0}),
      Line(points={{0,70},{0,-70}}, color={0,0,0}),
      Text(extent={{-150,80},{150,120}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Give <code>rideHeight</code> to an air car, and feed <code>valve</code> to its input.</p>
</html>"));
end Mode;
