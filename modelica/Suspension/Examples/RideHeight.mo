within Suspension.Examples;
model RideHeight "Filling the spring lifts the body, and venting lowers it"
  extends Interfaces.Example;
  Components.Fixed ground "Support"
    annotation (Placement(transformation(origin={30,-60}, extent={{-10,-10},{10,10}})));
  Pneumatics.AirSpring spring(initialPressure=weight.load/spring.area) "Air spring"
    annotation (Placement(transformation(origin={30,0}, extent={{-20,20},{20,-20}}, rotation=90)));
  Components.Damper damper "Shock absorber"
    annotation (Placement(transformation(origin={76,0}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.StaticLoad weight(load=body.mass*Constants.gravity) "Weight of the body"
    annotation (Placement(transformation(origin={110,0}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Mass body(mass=365) "Body"
    annotation (Placement(transformation(origin={30,70}, extent={{-14,14},{14,-14}}, rotation=90)));
  Rigs.Step open(before=1) "Keeps the spring's valve open"
    annotation (Placement(transformation(origin={-16,-30}, extent={{-10,-10},{10,10}})));
  Pneumatics.Supply reservoir(pressure=8e5) "Compressed air"
    annotation (Placement(transformation(origin={-100,70}, extent={{-10,-10},{10,10}})));
  Pneumatics.Valve fill(conductance=2e-9) "Fill valve"
    annotation (Placement(transformation(origin={-60,70}, extent={{-10,-10},{10,10}})));
  Rigs.Bump filling(height=1, startTime=1, duration=3) "Opens the fill valve"
    annotation (Placement(transformation(origin={-100,36}, extent={{-10,-10},{10,10}})));
  Pneumatics.Supply outside "Atmosphere"
    annotation (Placement(transformation(origin={-100,-10}, extent={{-10,-10},{10,10}})));
  Pneumatics.Valve vent(conductance=4e-9) "Vent valve"
    annotation (Placement(transformation(origin={-60,-10}, extent={{-10,-10},{10,10}})));
  Rigs.Bump venting(height=1, startTime=10, duration=3) "Opens the vent valve"
    annotation (Placement(transformation(origin={-100,-44}, extent={{-10,-10},{10,10}})));
equation
  connect(ground.flange, spring.flange_a)
    annotation (Line(points={{30,-60},{30,-20}}, color={0,127,0}));
  connect(ground.flange, damper.flange_a)
    annotation (Line(points={{30,-60},{30,-40},{76,-40},{76,-10}}, color={0,127,0}));
  connect(ground.flange, weight.flange_a)
    annotation (Line(points={{30,-60},{30,-40},{110,-40},{110,-10}}, color={0,127,0}));
  connect(spring.flange_b, body.flange_a)
    annotation (Line(points={{30,20},{30,56}}, color={0,127,0}));
  connect(damper.flange_b, body.flange_a)
    annotation (Line(points={{76,10},{76,40},{30,40},{30,56}}, color={0,127,0}));
  connect(weight.flange_b, body.flange_a)
    annotation (Line(points={{110,10},{110,40},{30,40},{30,56}}, color={0,127,0}));
  connect(open.y, spring.valve)
    annotation (Line(points={{-5,-30},{0,-30},{0,0},{6,0}}, color={0,0,127}));
  connect(reservoir.port, fill.port_a)
    annotation (Line(points={{-90,70},{-70,70}}, color={0,128,192}));
  connect(outside.port, vent.port_a)
    annotation (Line(points={{-90,-10},{-70,-10}}, color={0,128,192}));
  connect(fill.port_b, spring.port)
    annotation (Line(points={{-50,70},{-36,70},{-36,12},{10,12}}, color={0,128,192}));
  connect(vent.port_b, spring.port)
    annotation (Line(points={{-50,-10},{-36,-10},{-36,12},{10,12}}, color={0,128,192}));
  connect(filling.y, fill.command)
    annotation (Line(points={{-89,40},{-60,40},{-60,58}}, color={0,0,127}));
  connect(venting.y, vent.command)
    annotation (Line(points={{-89,-40},{-60,-40},{-60,-22}}, color={0,0,127}));
  annotation (
    experiment(StopTime=20, Interval=0.01, Tolerance=1e-8),
    Diagram(coordinateSystem(extent={{-120,-80},{140,100}})),
    Documentation(info="<html>
<p>Plot <code>body.s</code>. It rises by about 60 mm during filling, and comes most of the way back during
venting. The pressure hardly changes, because the load does not.</p>
</html>"));
end RideHeight;
