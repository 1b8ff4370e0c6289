within Suspension.Components;
model RigidBody "Body that heaves, pitches and rolls on any number of supports, with a payload"
  parameter Boolean rolls = true "Whether it can roll"
    annotation (Evaluate=true);
  parameter Units.Length x[:] = {1, 1, -1, -1} "How far each support is ahead of the centre of mass"
    annotation (Dialog(group="Geometry"));
  parameter Units.Length y[size(x, 1)] = zeros(size(x, 1)) "How far each is to its left"
    annotation (Dialog(group="Geometry"));
  parameter Units.Length centreHeight = 0.55 "Of the centre of mass above the road"
    annotation (Dialog(group="Geometry"));
  parameter Units.Mass mass = 1000 "Mass, without the payload"
    annotation (Dialog(group="Masses"));
  parameter Units.Inertia pitchInertia = 1500 "About the lateral axis"
    annotation (Dialog(group="Masses"));
  parameter Units.Inertia rollInertia = 250 "About the longitudinal axis"
    annotation (Dialog(group="Masses"));
  parameter Units.Mass payload = 0 "A point mass that is fixed to the body"
    annotation (Dialog(group="Payload"));
  parameter Units.Length place[3] = {0, 0, 0} "How far it is ahead of, left of and above the centre of mass"
    annotation (Dialog(group="Payload"));
  final parameter Units.Force load[size(x, 1)] = total*Constants.gravity*(fill(1/size(x, 1), size(x, 1))
    + ((syy*offsetX - sxy*offsetY)*dx + (sxx*offsetY - sxy*offsetX)*dy)/(sxx*syy - sxy^2)) "Weight on each support";

  Interfaces.Flange flange[size(x, 1)] "The supports"
    annotation (Placement(transformation(extent={{-460,-54},{460,-46}})));
  Interfaces.RealInput longitudinalAcceleration(unit="m/s2") "Of the car; braking is negative"
    annotation (Placement(transformation(origin={-520,24}, extent={{-20,-20},{20,20}})));
  Interfaces.RealInput lateralAcceleration(unit="m/s2") "Of the car; positive in a turn to the left"
    annotation (Placement(transformation(origin={-520,-24}, extent={{-20,-20},{20,20}})));

  Units.Length s(start=0, fixed=true, stateSelect=StateSelect.always) "Height of the centre of mass";
  Units.Velocity v(start=0, fixed=true, stateSelect=StateSelect.always) "Its velocity";
  Units.Acceleration a "Its acceleration";
  Units.Angle pitch(start=0, fixed=true, stateSelect=StateSelect.always) "Positive lowers the nose";
  Units.AngularVelocity pitchRate(start=0, fixed=true, stateSelect=StateSelect.always) "Rate of pitch";
  Units.AngularAcceleration pitchAcceleration "Acceleration of pitch";
  Units.Angle roll(start=0, fixed=rolls, stateSelect=if rolls then StateSelect.always else StateSelect.default)
    "Positive lifts the left side";
  Units.AngularVelocity rollRate(start=0, fixed=rolls,
    stateSelect=if rolls then StateSelect.always else StateSelect.default) "Rate of roll";
  Units.AngularAcceleration rollAcceleration "Acceleration of roll";
protected
  parameter Units.Mass total = mass + payload "Mass with the payload";
  parameter Units.Length shift[3] = place*payload/total "Of the common centre of mass";
  parameter Units.Inertia ipp = pitchInertia + mass*(shift[1]*place[1] + shift[3]*place[3]) "In pitch, about it";
  parameter Units.Inertia irr = rollInertia + mass*(shift[2]*place[2] + shift[3]*place[3]) "In roll, about it";
  parameter Real ipr(unit="kg.m2") = -mass*shift[1]*place[2] "Product of inertia, which couples the two";
  parameter Units.Length dx[size(x, 1)] = x .- sum(x)/size(x, 1) "Supports, from their middle";
  parameter Units.Length dy[size(x, 1)] = y .- sum(y)/size(x, 1) "Supports, from their middle";
  parameter Units.Length offsetX = shift[1] - sum(x)/size(x, 1) "Common centre of mass, from that middle";
  parameter Units.Length offsetY = shift[2] - sum(y)/size(x, 1) "Common centre of mass, from that middle";
  parameter Units.Area sxx = dx*dx "Second moment of the supports";
  parameter Units.Area sxy = dx*dy "Second moment of the supports";
  parameter Units.Area syy = if rolls then dy*dy else 1 "Second moment of the supports";
  Units.Force lift = sum(flange.f) "Force of all supports";
  Units.Torque pitchMoment = shift[1]*lift - x*flange.f - total*(centreHeight + shift[3])*longitudinalAcceleration
    "About the common centre of mass";
  Units.Torque rollMoment = y*flange.f - shift[2]*lift + total*(centreHeight + shift[3])*lateralAcceleration
    "About the common centre of mass";
initial equation
  assert(mass > 0 and pitchInertia > 0 and rollInertia > 0, "A body's mass and inertias must be positive");
  assert(min(load) > 0, "The car would tip over. Put its centre of mass, with the payload, between the wheels");
equation
  flange.s = fill(s, size(x, 1)) - x*pitch + y*roll;
  der(s) = v;
  der(v) = a;
  der(pitch) = pitchRate;
  der(pitchRate) = pitchAcceleration;
  a = lift/total + shift[1]*pitchAcceleration - shift[2]*rollAcceleration;
  pitchAcceleration = (irr*pitchMoment - ipr*rollMoment)/(ipp*irr - ipr^2);
  if rolls then
    der(roll) = rollRate;
    der(rollRate) = rollAcceleration;
    rollAcceleration = (ipp*rollMoment - ipr*pitchMoment)/(ipp*irr - ipr^2);
  else
    {roll, rollRate, rollAcceleration} = zeros(3);
  end if;
  annotation (
    Icon(coordinateSystem(extent={{-500,-50},{500,50}}), graphics={
      Rectangle(extent={{-500,-46},{500,46}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid, radius=12),
      Ellipse(extent={{-24,-24},{24,24}}, lineColor={0,0,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{0,0},{24,0},{22,9},{17,17},{9,22},{0,24},{0,-24},{-9,-22},{-17,-17},{-22,-9},{-24,0}}, lineColor={0,0,0}, fillColor={0,0,0}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,55},{150,85}}, textString="%name", textColor={0,0,255})}),
    Diagram(coordinateSystem(extent={{-540,-100},{540,100}})),
    Documentation(info="<html>
<p>A rigid body that starts at rest. Its axes follow ISO 8855: x points forward, y to the left and z up. Angles are
small, so a support stands at the height</p>
<pre>
flange[i].s = s - x[i]*pitch + y[i]*roll
</pre>
<p>All places, and <code>s</code>, refer to the centre of mass without the payload, so they stay where they are when
the load changes. The payload adds to the mass and to the inertias, and couples the three motions.</p>
<p>No gravity acts here. Give each support its <code>load</code> as the static load. These balance the weight in
force and in both moments, and are shared as equal springs would share them.</p>
<p>The two inputs tilt the body with the moment mass*acceleration*height. So it pitches and rolls about axes on the
road, as with no anti-dive and no raised roll centre. The moment that its weight gains by leaning is left out.</p>
</html>"));
end RigidBody;
