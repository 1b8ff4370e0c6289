within Suspension;
package Interfaces "Connectors and base classes"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Rectangle(extent={{10,-30},{70,30}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Polygon(points={{-70,30},{-10,0},{-70,-30}}, lineColor={0,0,127}, fillColor={0,0,127}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Connectors have the same variables as those of the Modelica Standard Library, and so connect to them.</p>
</html>"));
end Interfaces;
