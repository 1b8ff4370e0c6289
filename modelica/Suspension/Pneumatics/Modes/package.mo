within Suspension.Pneumatics;
package Modes "Ride heights and valve settings of the driving modes"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Rectangle(extent={{-60,-45},{60,45}}, lineColor={64,64,64}, fillColor={255,215,136}, fillPattern=FillPattern.Solid),
      Line(points={{-60,15},{60,15}}, color={0,0,0}),
      Line(points={{-60,-15},{60,-15}}, color={0,0,0}),
      Line(points={{0,45},{0,-45}}, color={0,0,0})}),
    Documentation(info="<html>
<p>Comfort raises the body a little, with the valve open. Sport lowers it, with the valve shut. Off-road
raises it most. Under the same load a higher spring has a lower pressure, because its effective area is
larger. The heights are assumptions.</p>
</html>"));
end Modes;
