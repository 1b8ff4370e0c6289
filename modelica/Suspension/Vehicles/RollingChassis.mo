within Suspension.Vehicles;
partial model RollingChassis "Body that also rolls, on two tracks"
  extends Chassis(
    n=4,
    bodyMass=965.7,
    pitchInertia=1565.8,
    body(rolls=true, y=cornerY, rollInertia=rollInertia, place={payloadX, payloadY, payloadZ}));
  parameter Units.Inertia rollInertia = 207.3 "About the longitudinal axis"
    annotation (Dialog(group="Body"));
  parameter Units.Length cornerY[n] "How far each wheel is to the left of the centre of mass"
    annotation (Dialog(group="Wheels"));
  parameter Units.Length payloadY = 0 "How far it is to the left of the body's centre of mass"
    annotation (Dialog(group="Payload"));

  Interfaces.RealInput lateralAcceleration(unit="m/s2") "Of the car; positive in a turn to the left"
    annotation (Placement(transformation(origin={-390,68}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,60}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput roll(unit="rad") = body.roll "Roll; positive lifts the left side"
    annotation (Placement(transformation(origin={400,76}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,14}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput rollRate(unit="rad/s") = body.rollRate "Roll rate"
    annotation (Placement(transformation(origin={400,62}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,1}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput rollAcceleration(unit="rad/s2") = body.rollAcceleration "Roll acceleration"
    annotation (Placement(transformation(origin={400,48}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={106,-12}, extent={{-6,-6},{6,6}})));
equation
  connect(lateralAcceleration, body.lateralAcceleration)
    annotation (Line(points={{-390,68},{-260,68}}, color={0,0,127}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>A <a href=\"modelica://Suspension.Vehicles.Chassis\">Chassis</a> with wheels on both sides. Set <code>n=6</code>
for three axles.</p>
</html>"));
end RollingChassis;
