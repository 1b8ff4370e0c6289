within Suspension.Rigs;
block Sine "Sine wave"
  extends Interfaces.Source;
  parameter Real amplitude = 0.02 "Peak value";
  parameter Units.Frequency frequency = 1 "Frequency";
equation
  y = amplitude*sin(2*Constants.pi*frequency*time);
  rate = 2*Constants.pi*frequency*amplitude*cos(2*Constants.pi*frequency*time);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-80,0},{-40,90},{0,0},{40,-90},{80,0}}, color={0,0,0}, smooth=Smooth.Bezier)}),
    Documentation(info="<html>
<p>Starts from zero, rising.</p>
</html>"));
end Sine;
