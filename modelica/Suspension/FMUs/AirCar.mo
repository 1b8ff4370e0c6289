within Suspension.FMUs;
model AirCar "The air-sprung quarter car, with signal ports"
  extends Vehicles.AirCar(
    arm(ratio=if externalSpring then 0 else motionRatio),
    weight(load=if externalSpring then 0 else sprungWeight));
  extends Interfaces.VehiclePorts;
  Interfaces.RealOutput actuatorForce(unit="N") "The force that the actuator really exerts"
    annotation (Placement(transformation(origin={250,-90}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={20,-110}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput stopForce(unit="N") "Force of the stops; positive on the bump stop"
    annotation (Placement(transformation(origin={250,-108}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={50,-110}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput pressure(unit="Pa") = spring.pressure "Pressure in the bellows, gauge"
    annotation (Placement(transformation(origin={250,-126}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={80,-110}, extent={{-10,-10},{10,10}})));
  Components.Actuator relief(force=if externalDamper then damper.flange_b.f else 0)
    "Cancels the force of the car's own damper, whatever class that is"
    annotation (Placement(transformation(origin={-20,54}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  tireDeflection = tire.extension;
  tireLoad = tire.load;
  actuatorForce = actuator.force;
  stopForce = -stops.tension;
  connect(bodySensor.flange, bodyFlange)
    annotation (Line(points={{200,70},{0,70}}, color={0,127,0}));
  connect(wheelSensor.flange, wheelFlange)
    annotation (Line(points={{200,-14},{0,-14}}, color={0,127,0}));
  connect(relief.flange_a, wheelFlange)
    annotation (Line(points={{-20,44},{-20,-14},{0,-14}}, color={0,127,0}));
  connect(relief.flange_b, bodyFlange)
    annotation (Line(points={{-20,64},{-20,70},{0,70}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-140},{320,120}})),
    Documentation(info="<html>
<p>The FMU behind the preset <code>air-sedan</code> and its driving modes.</p>
<p>With <code>externalSpring</code> the arm disengages. The air spring then neither moves nor acts, and
<code>pressure</code> means nothing. If you redeclare <code>spring</code> as a class that has no
<code>pressure</code>, add the modifier <code>pressure=0</code>.</p>
</html>"));
end AirCar;
