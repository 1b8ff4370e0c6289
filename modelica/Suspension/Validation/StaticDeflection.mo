within Suspension.Validation;
model StaticDeflection "A steady force deflects the spring by force over stiffness"
  extends Interfaces.Example;
  Vehicles.QuarterCar car "Car"
    annotation (Placement(transformation(origin={20,0}, extent={{-20,-20},{20,20}})));
  Rigs.Bump flat(height=0) "Level road"
    annotation (Placement(transformation(origin={-60,-20}, extent={{-10,-10},{10,10}})));
  Rigs.Step command(after=1200, startTime=0.1) "Actuator force"
    annotation (Placement(transformation(origin={-60,30}, extent={{-10,-10},{10,10}})));
equation
  assert(time < 12 or abs(car.body.s - command.after/car.stiffness) < 1e-6, "The body settled at the wrong height");
  assert(time < 12 or abs(car.wheel.s) < 1e-7, "An internal force moved the wheel");
  connect(flat.y, car.road)
    annotation (Line(points={{-49,-16},{-36,-16},{-36,-10},{-2,-10}}, color={0,0,127}));
  connect(flat.rate, car.roadVelocity)
    annotation (Line(points={{-49,-24},{-26,-24},{-26,-16},{-2,-16}}, color={0,0,127}));
  connect(command.y, car.force)
    annotation (Line(points={{-49,30},{-26,30},{-26,12},{-2,12}}, color={0,0,127}));
  annotation (
    experiment(StopTime=15, Interval=0.01, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>car.body.s</code>: it settles at 50 mm. The force is internal, so the wheel returns to zero.</p>
</html>"));
end StaticDeflection;
