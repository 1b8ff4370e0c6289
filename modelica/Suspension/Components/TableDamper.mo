within Suspension.Components;
model TableDamper "Adjustable damper, from a curve of force against velocity for each setting"
  extends Interfaces.Compliant;
  parameter Units.Velocity velocities[:] = {-1, 0, 1} "At the damper, rising, and positive in rebound"
    annotation (Dialog(group="Curves"));
  parameter Units.Force forces[:, size(velocities, 1)] = {{-210, 0, 390}, {-1190, 0, 2210}}
    "A row for each setting, softest first; positive in rebound"
    annotation (Dialog(group="Curves"));
  parameter Units.Ratio scale(min=0) = 1 "Factor on all the forces"
    annotation (Dialog(group="Curves"));
  parameter Units.Ratio ratio(min=0.1) = 1 "Stroke of the damper per extension between the flanges"
    annotation (Dialog(group="Mounting"));
  parameter Units.Time lag(min=1e-6) = 0.01 "Time constant with which the setting follows the command"
    annotation (Dialog(group="Response"));
  Interfaces.RealInput command(unit="1") "0 is softest and 1 is firmest"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  Units.Ratio setting(start=0.5, fixed=true) "The command that acts";
  Units.Velocity velocity = ratio*der(extension) "Rate of extension of the damper itself";
protected
  parameter Integer n = size(velocities, 1) - 1 "Number of segments";
  parameter Integer m = size(forces, 1) "Number of settings";
  parameter Units.Velocity low[n] = {if i == 1 then -1e30 else velocities[i] for i in 1:n} "Start of each segment";
  parameter Units.Velocity high[n] = {if i == n then 1e30 else velocities[i + 1] for i in 1:n} "End of each segment";
  parameter Units.Velocity nearest[n] = {min(max(0, low[i]), high[i]) for i in 1:n} "Each one's point nearest to rest";
  parameter Units.Damping rates[m, n] =
    {{scale*(forces[j, i + 1] - forces[j, i])/(velocities[i + 1] - velocities[i]) for i in 1:n} for j in 1:m}
    "Slope of each curve in each segment";
  Units.Velocity covered[n] "How much of each segment lies between rest and the velocity";
  Units.Force curves[m] "The force at each setting";
initial equation
  assert(min(velocities[2:end] - velocities[1:end - 1]) > 0, "A damper's velocities must rise");
equation
  lag*der(setting) = min(max(command, 0), 1) - setting;
  // Sums of clipped ramps need no search and make no events.
  covered = {min(max(velocity, low[i]), high[i]) - nearest[i] for i in 1:n};
  curves = rates*covered;
  tension = ratio*(curves[1] + sum((curves[j + 1] - curves[j])*min(max((m - 1)*setting - j + 1, 0), 1) for j in 1:m - 1));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-50,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-30},{25,30}}, lineColor={0,127,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{55,30},{-50,30},{-50,-30},{55,-30}}, color={0,127,0}),
      Line(points={{25,0},{100,0}}, color={0,127,0}),
      Line(points={{-44,-22},{-18,-14},{-6,14},{20,22}}, color={0,0,0}),
      Line(points={{0,-100},{0,-30}}, color={0,0,127})}),
    Documentation(info="<html>
<p>The force is linear between the velocities of the table, and goes on along the last segment beyond them. The
settings are evenly spaced from a command of 0 to one of 1, and the force is linear between them too. The setting
starts at 0.5.</p>
<pre>
lag*der(setting) = min(max(command, 0), 1) - setting
tension = ratio*scale*force(ratio*der(extension), setting)
</pre>
<p>Any force at rest, such as that of the gas, counts as static load and is left out. There is no hysteresis, so the
model holds at frequencies at which the real damper's loops are narrow.</p>
</html>"));
end TableDamper;
