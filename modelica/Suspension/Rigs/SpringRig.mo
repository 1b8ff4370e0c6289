within Suspension.Rigs;
partial model SpringRig "An air spring between a shaker and a frame"
  Sine motion "Compression"
    annotation (Placement(transformation(origin={-60,-50}, extent={{-10,-10},{10,10}})));
  Step command(before=1) "Valve"
    annotation (Placement(transformation(origin={-60,10}, extent={{-10,-10},{10,10}})));
  Shaker shaker "Drives the lower end"
    annotation (Placement(transformation(origin={0,-50}, extent={{-10,-10},{10,10}})));
  Pneumatics.AirSpring spring "Specimen"
    annotation (Placement(transformation(origin={0,10}, extent={{-20,20},{20,-20}}, rotation=90)));
  Components.Fixed frame "Holds the upper end"
    annotation (Placement(transformation(origin={0,60}, extent={{-10,-10},{10,10}}, rotation=180)));
equation
  connect(motion.y, shaker.position)
    annotation (Line(points={{-49,-46},{-12,-46}}, color={0,0,127}));
  connect(motion.rate, shaker.velocity)
    annotation (Line(points={{-49,-54},{-12,-54}}, color={0,0,127}));
  connect(command.y, spring.valve)
    annotation (Line(points={{-49,10},{-24,10}}, color={0,0,127}));
  connect(shaker.flange, spring.flange_a)
    annotation (Line(points={{0,-40},{0,-10}}, color={0,127,0}));
  connect(spring.flange_b, frame.flange)
    annotation (Line(points={{0,30},{0,60}}, color={0,127,0}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-55,-60},{-55,70},{55,70},{55,-60}}, color={0,0,0}),
      Rectangle(extent={{-65,-72},{65,-60}}, lineColor={0,0,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{0,-60},{0,70}}, color={0,127,0}),
      Rectangle(extent={{-32,-20},{32,35}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=24)}),
    Documentation(info="<html>
<p>Extend this, and modify <code>motion</code>, <code>command</code> and <code>spring</code>.</p>
</html>"));
end SpringRig;
