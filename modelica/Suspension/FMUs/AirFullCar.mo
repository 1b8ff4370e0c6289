within Suspension.FMUs;
model AirFullCar "The air-sprung full car, with ports for external parts"
  extends Vehicles.AirFullCar(
    frontLeft(
      arm(ratio=if externalSpring[1] then 0 else motionRatio),
      weight(load=if externalSpring[1] then 0 else sprungWeight[1])),
    frontRight(
      arm(ratio=if externalSpring[2] then 0 else motionRatio),
      weight(load=if externalSpring[2] then 0 else sprungWeight[2])),
    rearLeft(
      arm(ratio=if externalSpring[3] then 0 else motionRatio),
      weight(load=if externalSpring[3] then 0 else sprungWeight[3])),
    rearRight(
      arm(ratio=if externalSpring[4] then 0 else motionRatio),
      weight(load=if externalSpring[4] then 0 else sprungWeight[4])));
  extends Interfaces.ExternalParts(corners=n);
  Interfaces.RealOutput actuatorForce[n](each unit="N") =
    {frontLeft.actuator.force, frontRight.actuator.force, rearLeft.actuator.force, rearRight.actuator.force}
    "The force that the actuator really exerts"
    annotation (Placement(transformation(origin={400,-102}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={20,-106}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput stopForce[n](each unit="N") =
    -{frontLeft.stops.tension, frontRight.stops.tension, rearLeft.stops.tension, rearRight.stops.tension}
    "Force of the stops; positive on the bump stop"
    annotation (Placement(transformation(origin={400,-116}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={50,-106}, extent={{-6,-6},{6,6}})));
  Interfaces.RealOutput pressure[n](each unit="Pa") =
    {frontLeft.spring.pressure, frontRight.spring.pressure, rearLeft.spring.pressure, rearRight.spring.pressure}
    "Pressure in the bellows, gauge"
    annotation (Placement(transformation(origin={400,-130}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={80,-106}, extent={{-6,-6},{6,6}})));
equation
  relief[1].force = (if externalDamper[1] then frontLeft.damper.flange_b.f else 0);
  relief[2].force = (if externalDamper[2] then frontRight.damper.flange_b.f else 0);
  relief[3].force = (if externalDamper[3] then rearLeft.damper.flange_b.f else 0);
  relief[4].force = (if externalDamper[4] then rearRight.damper.flange_b.f else 0);
  connect(outside.flange_a, wheelSensor.flange)
    annotation (Line(points={{300,14},{300,-46},{350,-46}}, color={0,127,0}));
  connect(outside.flange_b, body.flange)
    annotation (Line(points={{300,34},{300,44},{228,44},{228,55}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>The FMU behind the preset <code>air-full-car</code>.</p>
<p>With <code>externalSpring[i]</code> the arm of that corner disengages. Its air spring then neither moves nor acts,
and <code>pressure[i]</code> means nothing.</p>
</html>"));
end AirFullCar;
