within Suspension;
package Validation "Models with a known answer"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Line(points={{-55,0},{-15,-45},{60,50}}, color={75,138,73}, thickness=1)}),
    Documentation(info="<html>
<p>Each model asserts that it follows theory, so its simulation fails when a component is wrong.</p>
</html>"));
end Validation;
