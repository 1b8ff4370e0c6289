within Suspension.Examples;
model BumpRide "The passive sedan drives over a bump"
  extends Interfaces.Example;
  Vehicles.QuarterCar car "Car"
    annotation (Placement(transformation(origin={20,0}, extent={{-20,-20},{20,20}})));
  Rigs.Bump bump(height=0.05, duration=0.2) "A bump 1 m long, at 18 km/h"
    annotation (Placement(transformation(origin={-60,-20}, extent={{-10,-10},{10,10}})));
  Rigs.Step command "No actuator force"
    annotation (Placement(transformation(origin={-60,30}, extent={{-10,-10},{10,10}})));
equation
  connect(bump.y, car.road)
    annotation (Line(points={{-49,-16},{-36,-16},{-36,-10},{-2,-10}}, color={0,0,127}));
  connect(bump.rate, car.roadVelocity)
    annotation (Line(points={{-49,-24},{-26,-24},{-26,-16},{-2,-16}}, color={0,0,127}));
  connect(command.y, car.force)
    annotation (Line(points={{-49,30},{-26,30},{-26,12},{-2,12}}, color={0,0,127}));
  annotation (
    experiment(StopTime=4, Interval=0.002, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>car.body.s</code> and <code>car.wheel.s</code>. The wheel follows the bump. The body rises less,
then swings at about 1.25 Hz, and each swing is under half the one before.</p>
</html>"));
end BumpRide;
