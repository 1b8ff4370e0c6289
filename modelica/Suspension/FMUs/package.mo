within Suspension;
package FMUs "Models with the signal ports that pycosim compiles"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Rectangle(extent={{-70,-50},{70,50}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Text(extent={{-60,-30},{60,30}}, textString="FMU", textColor={0,0,127})}),
    Documentation(info="<html>
<p><code>pycosim build</code> compiles each of these. They add ports to a model, and no physics.</p>
</html>"));
end FMUs;
