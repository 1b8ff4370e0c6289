within Suspension;
package Examples "Models to simulate first"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Polygon(points={{-36,60},{64,0},{-36,-60}}, lineColor={75,138,73}, fillColor={75,138,73}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Each example starts at rest, and says what to plot and what to expect.</p>
</html>"));
end Examples;
