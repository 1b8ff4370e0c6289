within Suspension.Components;
model Road "Road surface under a tire"
  extends Interfaces.Motion;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Polygon(points={{-100,-80},{-100,30},{-60,30},{-25,65},{25,65},{60,30},{100,30},{100,-80}}, lineColor={0,0,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{0,65},{0,100}}, color={0,127,0})}),
    Documentation(info="<html>
<p>Moves its flange to the road height, with no filter. Only a tire with damping uses
<code>velocity</code>.</p>
</html>"));
end Road;
