within Suspension.Pneumatics;
model Chamber "Chamber with mass and energy balances, and heat transfer to its wall"
  extends Interfaces.Gas(T(fixed=true, stateSelect=StateSelect.always));
  parameter Units.Time thermalTime(min=1e-6) = 3 "Time constant of heat exchange with the walls"
    annotation (Dialog(group="Air"));
  Units.Power heatFlow "From the wall into the air";
equation
  p = mass*Constants.gasConstant*T/volume;
  heatFlow = mass*Constants.cv*(ambientTemperature - T)/thermalTime;
  mass*Constants.cv*der(T) = heatFlow - p*der(volume) + port.enthalpyFlow - Constants.cv*T*port.massFlow;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-45,0},{-30,22},{-15,0},{0,-22},{15,0},{30,22},{45,0}}, color={191,0,0}, smooth=Smooth.Bezier)}),
    Documentation(info="<html>
<p>The first law for well-mixed air behind a wall at constant temperature:</p>
<pre>
der(mass*cv*T) = heatFlow - p*der(volume) + enthalpyFlow
</pre>
<p>The air is isothermal in motion much slower than <code>thermalTime</code>, and adiabatic in motion much
faster. Between the two it damps.</p>
</html>"));
end Chamber;
