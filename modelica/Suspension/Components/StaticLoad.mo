within Suspension.Components;
model StaticLoad "The weight that presses on a spring at rest"
  extends Interfaces.Compliant;
  parameter Units.Force load = 3580 "Force that presses the flanges together";
equation
  tension = load;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Polygon(points={{-8,0},{-50,22},{-50,-22}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Polygon(points={{8,0},{50,22},{50,-22}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Masses in this library feel no gravity. Beside a part that gives its total force, such as an air spring,
this stands for the weight that the part carries.</p>
</html>"));
end StaticLoad;
