within Suspension.Sensors;
model ForceSensor "Force that passes between two flanges"
  extends Interfaces.Compliant;
  Interfaces.RealOutput force(unit="N") "Positive in compression"
    annotation (Placement(transformation(origin={0,-110}, extent={{-10,-10},{10,10}}, rotation=270)));
equation
  extension = 0;
  force = -tension;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Line(points={{0,-50},{0,-100}}, color={0,0,127}),
      Ellipse(extent={{-50,-50},{50,50}}, lineColor={0,0,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{-25,43},{-18,31}}, color={0,0,0}),
      Line(points={{0,50},{0,36}}, color={0,0,0}),
      Line(points={{25,43},{18,31}}, color={0,0,0}),
      Polygon(points={{-5,2},{12,36},{5,-2}}, lineColor={0,0,0}, fillColor={0,0,0}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Connect it in series with a part. It is rigid. Under a corner or a coil spring it shows the force beyond the
static load.</p>
</html>"));
end ForceSensor;
