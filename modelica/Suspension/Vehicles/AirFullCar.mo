within Suspension.Vehicles;
model AirFullCar "Saloon on four air springs, with adjustable dampers, stops and actuators"
  extends FourCorners(
    redeclare replaceable model Wheel = Corners.Air constrainedby Corners.Air(
      tireDamping=tireDamping, tireLiftOff=tireLiftOff, motionRatio=motionRatio, rideHeight=rideHeight,
      bumpGap=bumpGap, reboundGap=reboundGap, damperRatio=damperRatio, actuatorLag=actuatorLag,
      actuatorLimit=actuatorLimit, area=area, areaSlope=areaSlope, mainVolume=mainVolume,
      auxiliaryVolume=auxiliaryVolume, ambientTemperature=ambientTemperature, thermalTime=thermalTime,
      conductance=conductance, valveLag=valveLag, friction=friction, frictionDistance=frictionDistance,
      rubberStiffness=rubberStiffness, rubberTime=rubberTime),
    frontLeft(bumpDamping=bumpDamping[1], reboundDamping=reboundDamping[1]),
    frontRight(bumpDamping=bumpDamping[2], reboundDamping=reboundDamping[2]),
    rearLeft(bumpDamping=bumpDamping[3], reboundDamping=reboundDamping[3]),
    rearRight(bumpDamping=bumpDamping[4], reboundDamping=reboundDamping[4]));
  extends Interfaces.AirCornerParameters;
  parameter Units.Damping bumpDamping[n](each min=0) = {1250, 1250, 1154, 1154}
    "Rate in compression, at a command of 0.5"
    annotation (Dialog(group="Damper"));
  parameter Units.Damping reboundDamping[n](each min=0) = {2322, 2322, 2144, 2144}
    "Rate in extension, at a command of 0.5"
    annotation (Dialog(group="Damper"));

  Interfaces.RealInput valve[n](each unit="1", each min=0, each max=1, each start=1)
    "1 opens the spring's valve and 0 shuts it"
    annotation (Placement(transformation(origin={-390,-134}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,5}, extent={{-6,-6},{6,6}})));
  Interfaces.RealInput damperCommand[n](each unit="1", each min=0, each max=1, each start=0.5)
    "0 is softest and 1 is firmest"
    annotation (Placement(transformation(origin={-390,-110}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,-20}, extent={{-6,-6},{6,6}})));
equation
  connect(valve[1], frontLeft.valve)
    annotation (Line(points={{-390,-134},{-278,-134},{-278,9},{-253,9}}, color={0,0,127}));
  connect(valve[2], frontRight.valve)
    annotation (Line(points={{-390,-134},{-22,-134},{-22,9},{-47,9}}, color={0,0,127}));
  connect(valve[3], rearLeft.valve)
    annotation (Line(points={{-390,-134},{22,-134},{22,9},{47,9}}, color={0,0,127}));
  connect(valve[4], rearRight.valve)
    annotation (Line(points={{-390,-134},{278,-134},{278,9},{253,9}}, color={0,0,127}));
  connect(damperCommand[1], frontLeft.damperCommand)
    annotation (Line(points={{-390,-110},{-272,-110},{-272,0},{-253,0}}, color={0,0,127}));
  connect(damperCommand[2], frontRight.damperCommand)
    annotation (Line(points={{-390,-110},{-28,-110},{-28,0},{-47,0}}, color={0,0,127}));
  connect(damperCommand[3], rearLeft.damperCommand)
    annotation (Line(points={{-390,-110},{28,-110},{28,0},{47,0}}, color={0,0,127}));
  connect(damperCommand[4], rearRight.damperCommand)
    annotation (Line(points={{-390,-110},{272,-110},{272,0},{253,0}}, color={0,0,127}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>The body, wheels and bars of <a href=\"modelica://Suspension.Vehicles.FullCar\">FullCar</a> on four of
<code>Corners.Air</code>. Each spring starts at the pressure that carries its corner, so the car is level and in
equilibrium with any payload. At a command of 0.5, the mean of a damper's two rates is that of the linear car.</p>
</html>"));
end AirFullCar;
