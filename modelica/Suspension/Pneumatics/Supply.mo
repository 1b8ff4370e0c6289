within Suspension.Pneumatics;
model Supply "Air at constant pressure: a reservoir, or the atmosphere"
  parameter Units.Pressure pressure = 0 "Pressure, gauge";
  parameter Units.Temperature temperature = 293.15 "Temperature";
  Interfaces.AirPort port "Opening"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
equation
  port.p = pressure + Constants.atmosphere;
  port.T = temperature;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{60,0},{100,0}}, color={0,128,192}),
      Ellipse(extent={{-60,-60},{60,60}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid),
      Polygon(points={{-20,30},{35,0},{-20,-30}}, lineColor={0,128,192}, fillColor={0,128,192}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,70},{150,110}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Gives or takes any flow. Connect it through a <code>Valve</code>.</p>
</html>"));
end Supply;
