within Suspension.Examples;
model DrivingModes "The air car over a bump, in the mode that you choose"
  extends Interfaces.Example;
  replaceable parameter Pneumatics.Modes.Comfort mode constrainedby Pneumatics.Modes.Mode "Driving mode"
    annotation (choicesAllMatching=true, Placement(transformation(origin={60,70}, extent={{-10,-10},{10,10}})));
  Vehicles.AirCar car(rideHeight=mode.rideHeight) "Car"
    annotation (Placement(transformation(origin={40,0}, extent={{-20,-20},{20,20}})));
  Rigs.Step force "No actuator force"
    annotation (Placement(transformation(origin={-60,70}, extent={{-10,-10},{10,10}})));
  Rigs.Step valve(before=mode.valve) "Valve setting"
    annotation (Placement(transformation(origin={-60,34}, extent={{-10,-10},{10,10}})));
  Rigs.Step damper(before=0.5) "Middle damper setting"
    annotation (Placement(transformation(origin={-60,0}, extent={{-10,-10},{10,10}})));
  Rigs.Bump bump(height=0.1, duration=0.2) "A high bump, 1 m long at 18 km/h"
    annotation (Placement(transformation(origin={-60,-40}, extent={{-10,-10},{10,10}})));
equation
  connect(force.y, car.force)
    annotation (Line(points={{-49,70},{0,70},{0,12},{18,12}}, color={0,0,127}));
  connect(valve.y, car.valve)
    annotation (Line(points={{-49,34},{-20,34},{-20,6},{18,6}}, color={0,0,127}));
  connect(damper.y, car.damperCommand)
    annotation (Line(points={{-49,0},{18,0}}, color={0,0,127}));
  connect(bump.y, car.road)
    annotation (Line(points={{-49,-36},{-20,-36},{-20,-10},{18,-10}}, color={0,0,127}));
  connect(bump.rate, car.roadVelocity)
    annotation (Line(points={{-49,-44},{0,-44},{0,-16},{18,-16}}, color={0,0,127}));
  annotation (
    experiment(StopTime=4, Interval=0.002, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>car.body.a</code>, <code>car.stops.tension</code> and <code>car.tire.load</code>. The wheel
leaves the road behind the bump. Redeclare <code>mode</code> as <code>Sport</code> and the car hits its bump
stop; as <code>OffRoad</code> it reaches the rebound stop instead.</p>
</html>"));
end DrivingModes;
