within Suspension.Interfaces;
partial model VehiclePorts "The sensors of a quarter car's FMU, and its port for an external spring or damper"
  extends VehicleOutputs;
  parameter Boolean externalSpring = false "Whether springForce replaces the spring"
    annotation (Dialog(group="Suspension"));

  parameter Boolean externalDamper = false "Whether springForce replaces the damper"
    annotation (Dialog(group="Suspension"));
  RealInput springForce(unit="N") "Force of an external spring and damper at the wheel, beyond the static load"
    annotation (Placement(transformation(origin={-170,54}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,85}, extent={{-10,-10},{10,10}})));
  Components.Actuator outside "Where external parts act"
    annotation (Placement(transformation(origin={-120,54}, extent={{-10,10},{10,-10}}, rotation=90)));
  Sensors.MotionSensor bodySensor "On the body"
    annotation (Placement(transformation(origin={210,70}, extent={{-10,-10},{10,10}})));
  Sensors.MotionSensor wheelSensor "On the wheel"
    annotation (Placement(transformation(origin={210,-14}, extent={{-10,-10},{10,10}})));
  Sensors.TravelSensor travelSensor "Between them"
    annotation (Placement(transformation(origin={180,28}, extent={{-10,-10},{10,10}}, rotation=90)));
equation
  connect(springForce, outside.force)
    annotation (Line(points={{-170,54},{-132,54}}, color={0,0,127}));
  connect(outside.flange_b, bodySensor.flange)
    annotation (Line(points={{-120,64},{-120,70},{200,70}}, color={0,127,0}));
  connect(outside.flange_a, wheelSensor.flange)
    annotation (Line(points={{-120,44},{-120,-14},{200,-14}}, color={0,127,0}));
  connect(travelSensor.flange_b, bodySensor.flange)
    annotation (Line(points={{180,38},{180,70},{200,70}}, color={0,127,0}));
  connect(travelSensor.flange_a, wheelSensor.flange)
    annotation (Line(points={{180,18},{180,-14},{200,-14}}, color={0,127,0}));
  connect(bodySensor.position, bodyPosition)
    annotation (Line(points={{221,76},{230,76},{230,88},{250,88}}, color={0,0,127}));
  connect(bodySensor.velocity, bodyVelocity)
    annotation (Line(points={{221,70},{250,70}}, color={0,0,127}));
  connect(bodySensor.acceleration, bodyAcceleration)
    annotation (Line(points={{221,64},{230,64},{230,52},{250,52}}, color={0,0,127}));
  connect(wheelSensor.position, wheelPosition)
    annotation (Line(points={{221,-8},{230,-8},{230,4},{250,4}}, color={0,0,127}));
  connect(wheelSensor.velocity, wheelVelocity)
    annotation (Line(points={{221,-14},{250,-14}}, color={0,0,127}));
  connect(wheelSensor.acceleration, wheelAcceleration)
    annotation (Line(points={{221,-20},{230,-20},{230,-32},{250,-32}}, color={0,0,127}));
  connect(travelSensor.travel, travel)
    annotation (Line(points={{191,28},{250,28}}, color={0,0,127}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-140},{320,120}})),
    Documentation(info="<html>
<p>A class in <code>FMUs</code> extends this and a car. It connects the two sensors to the body and the wheel,
gives the tire's outputs, and takes the car's own spring out of action if <code>externalSpring</code> is set, and
its own damper if <code>externalDamper</code> is. <code>springForce</code> is the sum of what replaces them.</p>
</html>"));
end VehiclePorts;
