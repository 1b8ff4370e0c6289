within Suspension.Corners;
partial model Bare "Wheel, tire and road, with no suspension"
  parameter Units.Mass wheelMass = 43 "Unsprung mass"
    annotation (Dialog(group="Masses"));
  parameter Units.Force sprungWeight = 365*Constants.gravity "Weight on the suspension; add any further mass"
    annotation (Dialog(group="Masses"));
  parameter Units.Stiffness tireStiffness(min=0) = 350000 "Vertical stiffness"
    annotation (Dialog(group="Tire"));
  parameter Units.Damping tireDamping(min=0) = 0 "Vertical damping"
    annotation (Dialog(group="Tire"));
  parameter Boolean tireLiftOff = true "Whether the tire can leave the road"
    annotation (Dialog(group="Tire"));

  Interfaces.RealInput force(unit="N") "Actuator force; positive lifts the body"
    annotation (Placement(transformation(origin={-170,30}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,60}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput road(unit="m") "Road height"
    annotation (Placement(transformation(origin={-170,-86}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,-50}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput roadVelocity(unit="m/s") "Derivative of the road height"
    annotation (Placement(transformation(origin={-170,-110}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,-80}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange bodyFlange "Where the body rests on the suspension"
    annotation (Placement(transformation(origin={0,70}, extent={{-6,-6},{6,6}}),
      iconTransformation(origin={0,100}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange wheelFlange "On the wheel, for a part such as an anti-roll bar"
    annotation (Placement(transformation(origin={0,-14}, extent={{-6,-6},{6,6}}),
      iconTransformation(origin={0,-28}, extent={{-10,-10},{10,10}})));

  Components.Mass wheel(mass=wheelMass) "Unsprung mass"
    annotation (Placement(transformation(origin={0,-34}, extent={{-10,10},{10,-10}}, rotation=90)));
  replaceable Components.Tire tire(
    stiffness=tireStiffness,
    damping=tireDamping,
    liftOff=tireLiftOff)
    constrainedby Interfaces.Contact(staticLoad=sprungWeight + wheelMass*Constants.gravity) "Tire"
    annotation (choicesAllMatching=true,
      Placement(transformation(origin={0,-62}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Road ground "Road surface"
    annotation (Placement(transformation(origin={0,-90}, extent={{-10,-10},{10,10}})));
equation
  connect(road, ground.position)
    annotation (Line(points={{-170,-86},{-12,-86}}, color={0,0,127}));
  connect(roadVelocity, ground.velocity)
    annotation (Line(points={{-170,-110},{-30,-110},{-30,-94},{-12,-94}}, color={0,0,127}));
  connect(ground.flange, tire.flange_a)
    annotation (Line(points={{0,-80},{0,-72}}, color={0,127,0}));
  connect(tire.flange_b, wheel.flange_a)
    annotation (Line(points={{0,-52},{0,-44}}, color={0,127,0}));
  connect(wheel.flange_b, wheelFlange)
    annotation (Line(points={{0,-24},{0,-14}}, color={0,127,0}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-40,-40},{40,-15}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Line(points={{-25,40},{-25,32},{-38,26},{-12,16},{-38,6},{-12,-4},{-25,-9},{-25,-15}}, color={0,127,0}),
      Line(points={{25,40},{25,12}}, color={0,127,0}),
      Line(points={{16,12},{34,12}}, color={0,127,0}),
      Line(points={{13,22},{13,2},{37,2},{37,22}}, color={0,127,0}),
      Line(points={{25,2},{25,-15}}, color={0,127,0}),
      Line(points={{0,-40},{0,-46},{-13,-51},{13,-59},{-13,-67},{0,-72},{0,-80}}, color={0,127,0}),
      Line(points={{-70,-80},{70,-80}}, color={0,0,0}),
      Line(points={{-25,40},{25,40}}, color={0,127,0}),
      Line(points={{0,40},{0,100}}, color={0,127,0}),
      Text(extent={{-150,-135},{150,-105}}, textString="%name", textColor={0,0,255})}),
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>What every corner shares. A corner extends this, and connects its suspension between <code>wheelFlange</code>
and <code>bodyFlange</code>.</p>
</html>"));
end Bare;
