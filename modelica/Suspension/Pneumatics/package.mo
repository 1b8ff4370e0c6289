within Suspension;
package Pneumatics "The double-chamber air spring and its parts"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Rectangle(extent={{-65,-50},{65,50}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=35)}),
    Documentation(info="<html>
<p><code>AirSpring</code> is wired from the other models here. Duplicate it to add a chamber or a valve.</p>
<p>Every <code>initialPressure</code>, and the spring's <code>pressure</code>, is gauge. Every <code>p</code>
is absolute.</p>
</html>"));
end Pneumatics;
