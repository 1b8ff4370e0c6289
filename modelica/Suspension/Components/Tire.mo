within Suspension.Components;
model Tire "Point-contact tire that may leave the road"
  extends Interfaces.Contact;
  parameter Units.Stiffness stiffness(min=0) = 350000 "Vertical stiffness";
  parameter Units.Damping damping(min=0) = 0 "Vertical damping";
  parameter Boolean liftOff = true "Whether the tire leaves the road instead of pulling on it";
  Boolean airborne = (if liftOff then stiffness*extension else 0) > staticLoad
    "Whether it is off the road. This makes an event, so that solvers stop exactly at lift-off and touchdown";
equation
  // The law ignores the flag, so that it also feels a touch that is over within one step. Damping is capped by the
  // elastic load, so that the force is continuous.
  tension = if liftOff
    then min(staticLoad, stiffness*extension + max(damping*der(extension), stiffness*extension - staticLoad))
    else stiffness*extension + damping*der(extension);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Ellipse(extent={{-48,-48},{48,48}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid),
      Ellipse(extent={{-26,-26},{26,26}}, lineColor={0,0,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>A spring and a damper between the road (<code>flange_a</code>) and the wheel (<code>flange_b</code>).</p>
<pre>
load = staticLoad - stiffness*extension - damping*der(extension)
</pre>
<p>With <code>liftOff</code> the load never falls below zero. The tire touches the road at one point, so it
feels features shorter than its contact patch, about 0.2 m, more than a real tire does.</p>
</html>"));
end Tire;
