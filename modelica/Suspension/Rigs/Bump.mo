within Suspension.Rigs;
block Bump "One smooth bump"
  extends Interfaces.Source;
  parameter Real height = 0.05 "Peak value; negative for a dip";
  parameter Units.Time startTime = 0.5 "When the bump begins";
  parameter Units.Time duration = 0.1 "Length of the bump over the speed of the car";
protected
  Real phase "Progress over the bump, from 0 to 2 pi";
equation
  phase = if time < startTime or time > startTime + duration then 0 else 2*Constants.pi*(time - startTime)/duration;
  y = height*(1 - cos(phase))/2;
  rate = height*Constants.pi/duration*sin(phase);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-80,-40},{-45,-40},{-25,-20},{-10,50},{10,50},{25,-20},{45,-40},{80,-40}}, color={0,0,0}, smooth=Smooth.Bezier)}),
    Documentation(info="<html>
<p>One period of a raised cosine, and zero before and after.</p>
</html>"));
end Bump;
