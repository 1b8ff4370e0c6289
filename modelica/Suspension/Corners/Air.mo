within Suspension.Corners;
model Air "Corner with an air spring, an adjustable damper, stops and an actuator"
  extends Bare;
  extends Interfaces.AirCornerParameters;
  parameter Units.Damping bumpDamping(min=0) = 700 "Rate in compression, at a command of 0.5"
    annotation (Dialog(group="Damper"));
  parameter Units.Damping reboundDamping(min=0) = 1300 "Rate in extension, at a command of 0.5"
    annotation (Dialog(group="Damper"));

  Interfaces.RealInput valve(unit="1", min=0, max=1, start=1) "1 opens the spring's valve and 0 shuts it"
    annotation (Placement(transformation(origin={-170,-30}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,30}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput damperCommand(unit="1", min=0, max=1, start=0.5) "0 is softest and 1 is firmest"
    annotation (Placement(transformation(origin={-170,2}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,0}, extent={{-10,-10},{10,10}})));

  Components.ServoActuator actuator(lag=actuatorLag, limit=actuatorLimit) "Active force"
    annotation (Placement(transformation(origin={-80,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  replaceable Components.SemiActiveDamper damper(
    bumpDamping=bumpDamping*damperRatio^2,
    reboundDamping=reboundDamping*damperRatio^2)
    constrainedby Interfaces.AdjustableDamper "Shock absorber"
    annotation (choicesAllMatching=true,
      Placement(transformation(origin={-36,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Stops stops(bumpGap=bumpGap + rideHeight, reboundGap=reboundGap - rideHeight) "Ends of the stroke"
    annotation (Placement(transformation(origin={0,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Lever arm(ratio=motionRatio) "Suspension arm"
    annotation (Placement(transformation(origin={80,6}, extent={{-10,-10},{10,10}}, rotation=90)));
  replaceable Pneumatics.AirSpring spring(
    initialPressure=sprungWeight/(motionRatio*(area - areaSlope*motionRatio*rideHeight)),
    height=motionRatio*rideHeight,
    area=area,
    areaSlope=areaSlope,
    mainVolume=mainVolume,
    auxiliaryVolume=auxiliaryVolume,
    ambientTemperature=ambientTemperature,
    thermalTime=thermalTime,
    conductance=conductance,
    valveLag=valveLag,
    friction=friction,
    frictionDistance=frictionDistance,
    rubberStiffness=rubberStiffness,
    rubberTime=rubberTime)
    constrainedby Interfaces.SwitchedSpring "Air spring, at the pressure that carries the body"
    annotation (choicesAllMatching=true,
      Placement(transformation(origin={80,44}, extent={{-14,14},{14,-14}}, rotation=90)));
  Components.StaticLoad weight(load=sprungWeight) "Weight on the spring"
    annotation (Placement(transformation(origin={150,30}, extent={{-10,10},{10,-10}}, rotation=90)));
initial equation
  assert(rideHeight >= -bumpGap and rideHeight <= reboundGap, "rideHeight must lie between -bumpGap and reboundGap");
equation
  connect(force, actuator.command)
    annotation (Line(points={{-170,30},{-92,30}}, color={0,0,127}));
  connect(damperCommand, damper.command)
    annotation (Line(points={{-170,2},{-54,2},{-54,30},{-48,30}}, color={0,0,127}));
  connect(valve, spring.valve)
    annotation (Line(points={{-170,-30},{-140,-30},{-140,-6},{44,-6},{44,44},{63,44}}, color={0,0,127}));
  connect(actuator.flange_a, wheelFlange)
    annotation (Line(points={{-80,20},{-80,-14},{0,-14}}, color={0,127,0}));
  connect(actuator.flange_b, bodyFlange)
    annotation (Line(points={{-80,40},{-80,70},{0,70}}, color={0,127,0}));
  connect(damper.flange_a, wheelFlange)
    annotation (Line(points={{-36,20},{-36,-14},{0,-14}}, color={0,127,0}));
  connect(damper.flange_b, bodyFlange)
    annotation (Line(points={{-36,40},{-36,70},{0,70}}, color={0,127,0}));
  connect(stops.flange_a, wheelFlange)
    annotation (Line(points={{0,20},{0,-14}}, color={0,127,0}));
  connect(stops.flange_b, bodyFlange)
    annotation (Line(points={{0,40},{0,70}}, color={0,127,0}));
  connect(weight.flange_a, wheelFlange)
    annotation (Line(points={{150,20},{150,-14},{0,-14}}, color={0,127,0}));
  connect(weight.flange_b, bodyFlange)
    annotation (Line(points={{150,40},{150,70},{0,70}}, color={0,127,0}));
  connect(wheelFlange, arm.flange_a)
    annotation (Line(points={{0,-14},{80,-14},{80,-4}}, color={0,127,0}));
  connect(arm.flange_b, spring.flange_a)
    annotation (Line(points={{80,16},{80,30}}, color={0,127,0}));
  connect(arm.pivot, bodyFlange)
    annotation (Line(points={{90,6},{118,6},{118,70},{0,70}}, color={0,127,0}));
  connect(spring.flange_b, bodyFlange)
    annotation (Line(points={{80,58},{80,70},{0,70}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>A double-chamber air spring behind an arm, stops, a semi-active damper, and an actuator that lags and
saturates. It starts in equilibrium at any <code>sprungWeight</code> and <code>rideHeight</code>, as if its
levelling had finished.</p>
<p>Positions are measured from that equilibrium, so raising the car lengthens the way to the bump stop and
shortens the way to the rebound stop.</p>
</html>"));
end Air;
