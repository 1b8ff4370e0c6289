within Suspension;
package Components "Mechanical parts"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Line(points={{-80,0},{-60,0},{-50,-30},{-30,30},{-10,-30},{10,30},{30,-30},{50,30},{60,0},{80,0}}, color={0,127,0})}),
    Documentation(info="<html>
<p>Parts that move along one axis. In a car, <code>flange_a</code> is the lower end and <code>flange_b</code>
the upper.</p>
</html>"));
end Components;
