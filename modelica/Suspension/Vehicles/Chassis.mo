within Suspension.Vehicles;
partial model Chassis "Body that heaves and pitches, with the signals of a car that has n corners"
  constant Integer n = 2 "Number of corners. They count from the front, left before right";
  parameter Units.Mass bodyMass = 965.7/2 "Sprung mass, without the payload"
    annotation (Dialog(group="Body"));
  parameter Units.Inertia pitchInertia = 1565.8/2 "About the lateral axis"
    annotation (Dialog(group="Body"));
  parameter Units.Length centreHeight = 0.55 "Of the centre of mass above the road"
    annotation (Dialog(group="Body"));
  parameter Units.Length cornerX[n] "How far each wheel is ahead of the centre of mass"
    annotation (Dialog(group="Wheels"));
  parameter Units.Mass wheelMass[n] = fill(31.9, n) "Unsprung mass"
    annotation (Dialog(group="Wheels"));
  parameter Units.Stiffness tireStiffness[n](each min=0) = fill(158294, n) "Vertical stiffness of the tire"
    annotation (Dialog(group="Wheels"));
  parameter Units.Damping tireDamping(min=0) = 0 "Vertical damping of each tire"
    annotation (Dialog(group="Wheels"));
  parameter Boolean tireLiftOff = true "Whether a tire can leave the road"
    annotation (Dialog(group="Wheels"));
  parameter Units.Mass payloadMass = 0 "Passengers and luggage, as a point mass"
    annotation (Dialog(group="Payload"));
  parameter Units.Length payloadX = 0 "How far it is ahead of the body's centre of mass"
    annotation (Dialog(group="Payload"));
  parameter Units.Length payloadZ = 0 "How far it is above it"
    annotation (Dialog(group="Payload"));
  final parameter Units.Force sprungWeight[n] = body.load "Weight on each suspension";

  Interfaces.RealInput force[n](each unit="N") "Actuator force; positive lifts the body"
    annotation (Placement(transformation(origin={-390,-158}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,30}, extent={{-6,-6},{6,6}})));
  Interfaces.RealInput road[n](each unit="m") "Road height"
    annotation (Placement(transformation(origin={-390,-86}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,-60}, extent={{-6,-6},{6,6}})));
  Interfaces.RealInput roadVelocity[n](each unit="m/s") "Derivative of the road height"
    annotation (Placement(transformation(origin={-390,-62}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,-85}, extent={{-6,-6},{6,6}})));
  Interfaces.RealInput longitudinalAcceleration(unit="m/s2") "Of the car; braking is negative"
    annotation (Placement(transformation(origin={-390,92}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,85}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput bodyPosition(unit="m") = body.s "Body position"
    annotation (Placement(transformation(origin={400,160}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,92}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput bodyVelocity(unit="m/s") = body.v "Body velocity"
    annotation (Placement(transformation(origin={400,146}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,79}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput bodyAcceleration(unit="m/s2") = body.a "Body acceleration"
    annotation (Placement(transformation(origin={400,132}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,66}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput pitch(unit="rad") = body.pitch "Pitch; positive lowers the nose"
    annotation (Placement(transformation(origin={400,118}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,53}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput pitchRate(unit="rad/s") = body.pitchRate "Pitch rate"
    annotation (Placement(transformation(origin={400,104}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,40}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput pitchAcceleration(unit="rad/s2") = body.pitchAcceleration "Pitch acceleration"
    annotation (Placement(transformation(origin={400,90}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,27}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput travel[n](each unit="m") "Body position at the corner minus wheel position"
    annotation (Placement(transformation(origin={400,4}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-27}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput wheelPosition[n](each unit="m") "Wheel position"
    annotation (Placement(transformation(origin={400,-32}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-40}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput wheelVelocity[n](each unit="m/s") "Wheel velocity"
    annotation (Placement(transformation(origin={400,-46}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-53}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput wheelAcceleration[n](each unit="m/s2") "Wheel acceleration"
    annotation (Placement(transformation(origin={400,-60}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-66}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput tireDeflection[n](each unit="m") "Wheel position minus road height"
    annotation (Placement(transformation(origin={400,-74}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-79}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput tireLoad[n](each unit="N") "Force of the road on the tire, static load included"
    annotation (Placement(transformation(origin={400,-88}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-92}, extent={{-6,-6},{6,6}})));

  Components.RigidBody body(
    rolls=false,
    x=cornerX,
    centreHeight=centreHeight,
    mass=bodyMass,
    pitchInertia=pitchInertia,
    payload=payloadMass,
    place={payloadX, 0, payloadZ}) "Sprung mass"
    annotation (Placement(transformation(origin={0,80}, extent={{-250,-25},{250,25}})));
  Sensors.MotionSensor wheelSensor[n] "On each wheel"
    annotation (Placement(transformation(origin={360,-46}, extent={{-10,-10},{10,10}})));
  Sensors.TravelSensor travelSensor[n] "Between each wheel and the body"
    annotation (Placement(transformation(origin={340,4}, extent={{-10,-10},{10,10}}, rotation=90)));
equation
  connect(longitudinalAcceleration, body.longitudinalAcceleration)
    annotation (Line(points={{-390,92},{-260,92}}, color={0,0,127}));
  connect(travelSensor.flange_b, body.flange)
    annotation (Line(points={{340,14},{340,44},{228,44},{228,55}}, color={0,127,0}));
  connect(travelSensor.flange_a, wheelSensor.flange)
    annotation (Line(points={{340,-6},{340,-46},{350,-46}}, color={0,127,0}));
  connect(travelSensor.travel, travel)
    annotation (Line(points={{351,4},{400,4}}, color={0,0,127}));
  connect(wheelSensor.position, wheelPosition)
    annotation (Line(points={{371,-40},{382,-40},{382,-32},{400,-32}}, color={0,0,127}));
  connect(wheelSensor.velocity, wheelVelocity)
    annotation (Line(points={{371,-46},{400,-46}}, color={0,0,127}));
  connect(wheelSensor.acceleration, wheelAcceleration)
    annotation (Line(points={{371,-52},{382,-52},{382,-60},{400,-60}}, color={0,0,127}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{-88,-20},{-88,14},{-60,18},{-42,48},{20,48},{44,18},{88,8},{88,-20}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Ellipse(extent={{-70,-44},{-30,-4}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid),
      Ellipse(extent={{32,-44},{72,-4}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid),
      Line(points={{-90,-44},{90,-44}}, color={0,0,0}),
      Text(extent={{-150,105},{150,135}}, textString="%name", textColor={0,0,255})}),
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>To draw a car, extend this and add <code>n</code> of the <code>Corners</code>. Connect corner i to
<code>body.flange[i]</code>, <code>wheelSensor[i]</code> and its three inputs, give it <code>sprungWeight[i]</code>,
and write the equations for <code>tireDeflection</code> and <code>tireLoad</code>.
<a href=\"modelica://Suspension.Vehicles.HalfCar\">HalfCar</a> shows how. A car that also rolls extends
<a href=\"modelica://Suspension.Vehicles.RollingChassis\">RollingChassis</a>.</p>
<p>The body's signals and all places refer to the centre of mass without the payload.</p>
</html>"));
end Chassis;
