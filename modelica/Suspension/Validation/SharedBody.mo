within Suspension.Validation;
model SharedBody "Two corners under twice the mass move like one quarter car"
  extends Interfaces.Example;
  Corners.Coil left(sprungWeight=car.sprungWeight) "One corner"
    annotation (Placement(transformation(origin={-20,0}, extent={{-20,-20},{20,20}})));
  Corners.Coil right(sprungWeight=car.sprungWeight) "The other"
    annotation (Placement(transformation(origin={50,0}, extent={{-20,-20},{20,20}})));
  Sensors.ForceSensor cell "Between the left corner and the body"
    annotation (Placement(transformation(origin={-20,40}, extent={{-10,-10},{10,10}}, rotation=90)));
  Components.Mass body(mass=2*car.bodyMass) "Body"
    annotation (Placement(transformation(origin={16,80}, extent={{-10,10},{10,-10}}, rotation=90)));
  Sensors.MotionSensor sensor "On the body"
    annotation (Placement(transformation(origin={80,60}, extent={{-10,-10},{10,10}})));
  Vehicles.QuarterCar car "The car to compare with"
    annotation (Placement(transformation(origin={120,0}, extent={{-20,-20},{20,20}})));
  Rigs.Bump bump(height=0.05, duration=0.1) "A bump that throws the wheels off the road"
    annotation (Placement(transformation(origin={-90,-40}, extent={{-10,-10},{10,10}})));
  Rigs.Step command "No actuator force"
    annotation (Placement(transformation(origin={-90,-74}, extent={{-10,-10},{10,10}})));
equation
  assert(abs(sensor.position - car.body.s) < 1e-7, "The two bodies moved apart");
  assert(abs(cell.force - car.bodyMass*sensor.acceleration) < 1e-3, "A corner did not carry half of the body");
  connect(left.bodyFlange, cell.flange_a)
    annotation (Line(points={{-20,20},{-20,30}}, color={0,127,0}));
  connect(cell.flange_b, body.flange_a)
    annotation (Line(points={{-20,50},{-20,60},{16,60},{16,70}}, color={0,127,0}));
  connect(right.bodyFlange, body.flange_a)
    annotation (Line(points={{50,20},{50,60},{16,60},{16,70}}, color={0,127,0}));
  connect(sensor.flange, body.flange_a)
    annotation (Line(points={{70,60},{16,60},{16,70}}, color={0,127,0}));
  connect(bump.y, left.road)
    annotation (Line(points={{-79,-36},{-54,-36},{-54,-10},{-42,-10}}, color={0,0,127}));
  connect(bump.rate, left.roadVelocity)
    annotation (Line(points={{-79,-44},{-48,-44},{-48,-16},{-42,-16}}, color={0,0,127}));
  connect(command.y, left.force)
    annotation (Line(points={{-79,-74},{-60,-74},{-60,12},{-42,12}}, color={0,0,127}));
  connect(bump.y, right.road)
    annotation (Line(points={{-79,-36},{16,-36},{16,-10},{28,-10}}, color={0,0,127}));
  connect(bump.rate, right.roadVelocity)
    annotation (Line(points={{-79,-44},{22,-44},{22,-16},{28,-16}}, color={0,0,127}));
  connect(command.y, right.force)
    annotation (Line(points={{-79,-74},{10,-74},{10,12},{28,12}}, color={0,0,127}));
  connect(bump.y, car.road)
    annotation (Line(points={{-79,-36},{86,-36},{86,-10},{98,-10}}, color={0,0,127}));
  connect(bump.rate, car.roadVelocity)
    annotation (Line(points={{-79,-44},{92,-44},{92,-16},{98,-16}}, color={0,0,127}));
  connect(command.y, car.force)
    annotation (Line(points={{-79,-74},{80,-74},{80,12},{98,12}}, color={0,0,127}));
  annotation (
    experiment(StopTime=2, Interval=0.002, Tolerance=1e-8),
    Diagram(coordinateSystem(extent={{-120,-100},{160,100}})),
    Documentation(info="<html>
<p>Plot <code>body.s</code> and <code>car.body.s</code>: they coincide.</p>
</html>"));
end SharedBody;
