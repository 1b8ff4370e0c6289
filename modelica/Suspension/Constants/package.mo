within Suspension;
package Constants "Physical constants"
  constant Real pi = 3.141592653589793 "Circumference over diameter";
  constant Units.Acceleration gravity = 9.80665 "Standard gravity";
  constant Units.Pressure atmosphere = 101325 "Ambient pressure, absolute";
  constant Real gasConstant(unit="J/(kg.K)") = 287.05 "Specific gas constant of air";
  constant Units.Ratio gamma = 1.4 "Ratio of the heat capacities of air";
  constant Real cv(unit="J/(kg.K)") = gasConstant/(gamma - 1) "Heat capacity of air at constant volume";
  constant Real cp(unit="J/(kg.K)") = gamma*cv "Heat capacity of air at constant pressure";
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Text(extent={{-70,-50},{70,60}}, textString="g", textColor={64,64,64})}),
    Documentation(info="<html>
<p>Air is a perfect gas with constant heat capacities.</p>
</html>"));
end Constants;
