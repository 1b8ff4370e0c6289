within Suspension;
package Sensors "Ideal sensors, which turn motion and force into signals"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Ellipse(extent={{-50,-50},{50,50}}, lineColor={0,0,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{-25,43},{-18,31}}, color={0,0,0}),
      Line(points={{0,50},{0,36}}, color={0,0,0}),
      Line(points={{25,43},{18,31}}, color={0,0,0}),
      Polygon(points={{-5,2},{12,36},{5,-2}}, lineColor={0,0,0}, fillColor={0,0,0}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>These have no mass, lag or noise, and do not disturb what they measure. pycosim adds delay and noise to an
FMU's outputs.</p>
</html>"));
end Sensors;
