within Suspension.Examples;
model Levelling "Luggage is put over one rear wheel, and four levellers bring the body back"
  extends Vehicles.AirFullCar(
    redeclare model Wheel = Corners.Levelled,
    force=zeros(n), road=zeros(n), roadVelocity=zeros(n), valve=ones(n), damperCommand=fill(0.5, n),
    longitudinalAcceleration=0, lateralAcceleration=0);
  extends Interfaces.Example;
  Rigs.Step luggage(after=1000, startTime=1) "Weight of the luggage"
    annotation (Placement(transformation(origin={60,140}, extent={{-10,-10},{10,10}})));
  Components.Actuator press "Presses on the body above the rear left wheel"
    annotation (Placement(transformation(origin={110,140}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Fixed support "What it presses against"
    annotation (Placement(transformation(origin={110,160}, extent={{-10,10},{10,-10}})));
equation
  connect(luggage.y, press.force)
    annotation (Line(points={{71,140},{98,140}}, color={0,0,127}));
  connect(press.flange_b, support.flange)
    annotation (Line(points={{110,150},{110,160}}, color={0,127,0}));
  connect(press.flange_a, body.flange[3])
    annotation (Line(points={{110,130},{110,55}}, color={0,127,0}));
  annotation (
    experiment(StopTime=20, Interval=0.01, Tolerance=1e-6),
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>Plot the four <code>travel</code>, with <code>pitch</code> and <code>roll</code>. The rear left corner sinks by
up to 40 mm, so that the nose lifts and the body leans to the left. By the end every travel is back within 1 mm, and
the rear left spring has gained the most pressure. The tilt that is left is that of the tires.</p>
</html>"));
end Levelling;
