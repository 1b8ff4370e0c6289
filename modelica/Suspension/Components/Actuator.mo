within Suspension.Components;
model Actuator "Ideal force between two flanges"
  extends Interfaces.Compliant;
  Interfaces.RealInput force(unit="N") "Positive pushes the flanges apart"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
equation
  tension = -force;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Ellipse(extent={{-40,-40},{40,40}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{-32,0},{-8,14},{-8,-14}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Polygon(points={{32,0},{8,14},{8,-14}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Line(points={{0,-100},{0,-40}}, color={0,0,127})}),
    Documentation(info="<html>
<p>Follows its input with no lag and no limit.</p>
<pre>
tension = -force
</pre>
</html>"));
end Actuator;
