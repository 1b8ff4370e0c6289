within;
package Suspension "Cars and their parts, for simulation and for export as FMUs"
  annotation (
    version="0.3.0",
    conversion(noneFromVersion="0.2.0", noneFromVersion="0.1.0"),
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Rectangle(extent={{-60,40},{60,80}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-40,-40},{40,-15}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Line(points={{-25,40},{-25,32},{-38,26},{-12,16},{-38,6},{-12,-4},{-25,-9},{-25,-15}}, color={0,127,0}),
      Line(points={{25,40},{25,12}}, color={0,127,0}),
      Line(points={{16,12},{34,12}}, color={0,127,0}),
      Line(points={{13,22},{13,2},{37,2},{37,22}}, color={0,127,0}),
      Line(points={{25,2},{25,-15}}, color={0,127,0}),
      Line(points={{0,-40},{0,-46},{-13,-51},{13,-59},{-13,-67},{0,-72},{0,-80}}, color={0,127,0}),
      Line(points={{-70,-80},{70,-80}}, color={0,0,0})}),
    Documentation(info="<html>
<p>Start with the <a href=\"modelica://Suspension.UsersGuide\">UsersGuide</a> and the <code>Examples</code>.</p>
</html>"));
end Suspension;
