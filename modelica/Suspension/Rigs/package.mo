within Suspension;
package Rigs "Test signals and fixtures"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Line(points={{-80,-30},{-40,-30},{-20,40},{20,40},{40,-30},{80,-30}}, color={0,0,127}, smooth=Smooth.Bezier)}),
    Documentation(info="<html>
<p>Sources that drive a car or a single part. Those that describe a motion give its velocity too.</p>
</html>"));
end Rigs;
