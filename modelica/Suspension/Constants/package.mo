within Suspension;
package Constants "Physical constants"
  constant Real pi = 3.141592653589793 "Circumference over diameter";
  constant Units.Acceleration gravity = 9.80665 "Standard gravity";
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Text(extent={{-70,-50},{70,60}}, textString="g", textColor={64,64,64})}),
    Documentation(info="<html>
<p>Values that several components share.</p>
</html>"));
end Constants;
