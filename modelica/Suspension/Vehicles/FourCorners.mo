within Suspension.Vehicles;
partial model FourCorners "A saloon's body on four corners of any kind, with two anti-roll bars"
  extends RollingChassis(cornerX={1.156, 1.156, -1.423, -1.423}, cornerY={0.6935, -0.6935, 0.682, -0.682});
  parameter Units.RotationalStiffness frontBarStiffness(min=0) = 6915 "Of the front anti-roll bar"
    annotation (Dialog(group="Suspension"));
  parameter Units.RotationalStiffness rearBarStiffness(min=0) = 2644 "Of the rear anti-roll bar"
    annotation (Dialog(group="Suspension"));
  replaceable model Wheel = Corners.Bare
    constrainedby Corners.Bare(tireDamping=tireDamping, tireLiftOff=tireLiftOff) "The class of all four corners"
    annotation (choicesAllMatching=true);

  Wheel frontLeft(sprungWeight=sprungWeight[1], wheelMass=wheelMass[1], tireStiffness=tireStiffness[1])
    "Front left corner"
    annotation (Placement(transformation(origin={-220,0}, extent={{-30,-30},{30,30}})));
  Wheel frontRight(sprungWeight=sprungWeight[2], wheelMass=wheelMass[2], tireStiffness=tireStiffness[2])
    "Front right corner"
    annotation (Placement(transformation(origin={-80,0}, extent={{30,-30},{-30,30}})));
  Wheel rearLeft(sprungWeight=sprungWeight[3], wheelMass=wheelMass[3], tireStiffness=tireStiffness[3])
    "Rear left corner"
    annotation (Placement(transformation(origin={80,0}, extent={{-30,-30},{30,30}})));
  Wheel rearRight(sprungWeight=sprungWeight[4], wheelMass=wheelMass[4], tireStiffness=tireStiffness[4])
    "Rear right corner"
    annotation (Placement(transformation(origin={220,0}, extent={{30,-30},{-30,30}})));
  Components.AntiRollBar frontBar(stiffness=frontBarStiffness, track=cornerY[1] - cornerY[2]) "Front anti-roll bar"
    annotation (Placement(transformation(origin={-150,0}, extent={{-30,-30},{30,30}})));
  Components.AntiRollBar rearBar(stiffness=rearBarStiffness, track=cornerY[3] - cornerY[4]) "Rear anti-roll bar"
    annotation (Placement(transformation(origin={150,0}, extent={{-30,-30},{30,30}})));
equation
  tireDeflection =
    {frontLeft.tire.extension, frontRight.tire.extension, rearLeft.tire.extension, rearRight.tire.extension};
  tireLoad = {frontLeft.tire.load, frontRight.tire.load, rearLeft.tire.load, rearRight.tire.load};
  connect(frontLeft.bodyFlange, body.flange[1])
    annotation (Line(points={{-220,30},{-220,55}}, color={0,127,0}));
  connect(frontLeft.wheelFlange, wheelSensor[1].flange)
    annotation (Line(points={{-220,-8},{-185,-8},{-185,-46},{350,-46}}, color={0,127,0}));
  connect(frontRight.bodyFlange, body.flange[2])
    annotation (Line(points={{-80,30},{-80,55}}, color={0,127,0}));
  connect(frontRight.wheelFlange, wheelSensor[2].flange)
    annotation (Line(points={{-80,-8},{-115,-8},{-115,-46},{350,-46}}, color={0,127,0}));
  connect(rearLeft.bodyFlange, body.flange[3])
    annotation (Line(points={{80,30},{80,55}}, color={0,127,0}));
  connect(rearLeft.wheelFlange, wheelSensor[3].flange)
    annotation (Line(points={{80,-8},{115,-8},{115,-46},{350,-46}}, color={0,127,0}));
  connect(rearRight.bodyFlange, body.flange[4])
    annotation (Line(points={{220,30},{220,55}}, color={0,127,0}));
  connect(rearRight.wheelFlange, wheelSensor[4].flange)
    annotation (Line(points={{220,-8},{185,-8},{185,-46},{350,-46}}, color={0,127,0}));
  connect(force[1], frontLeft.force)
    annotation (Line(points={{-390,-158},{-284,-158},{-284,18},{-253,18}}, color={0,0,127}));
  connect(force[2], frontRight.force)
    annotation (Line(points={{-390,-158},{-16,-158},{-16,18},{-47,18}}, color={0,0,127}));
  connect(force[3], rearLeft.force)
    annotation (Line(points={{-390,-158},{16,-158},{16,18},{47,18}}, color={0,0,127}));
  connect(force[4], rearRight.force)
    annotation (Line(points={{-390,-158},{284,-158},{284,18},{253,18}}, color={0,0,127}));
  connect(road[1], frontLeft.road)
    annotation (Line(points={{-390,-86},{-266,-86},{-266,-15},{-253,-15}}, color={0,0,127}));
  connect(road[2], frontRight.road)
    annotation (Line(points={{-390,-86},{-34,-86},{-34,-15},{-47,-15}}, color={0,0,127}));
  connect(road[3], rearLeft.road)
    annotation (Line(points={{-390,-86},{34,-86},{34,-15},{47,-15}}, color={0,0,127}));
  connect(road[4], rearRight.road)
    annotation (Line(points={{-390,-86},{266,-86},{266,-15},{253,-15}}, color={0,0,127}));
  connect(roadVelocity[1], frontLeft.roadVelocity)
    annotation (Line(points={{-390,-62},{-260,-62},{-260,-24},{-253,-24}}, color={0,0,127}));
  connect(roadVelocity[2], frontRight.roadVelocity)
    annotation (Line(points={{-390,-62},{-40,-62},{-40,-24},{-47,-24}}, color={0,0,127}));
  connect(roadVelocity[3], rearLeft.roadVelocity)
    annotation (Line(points={{-390,-62},{40,-62},{40,-24},{47,-24}}, color={0,0,127}));
  connect(roadVelocity[4], rearRight.roadVelocity)
    annotation (Line(points={{-390,-62},{260,-62},{260,-24},{253,-24}}, color={0,0,127}));
  connect(frontBar.leftWheel, frontLeft.wheelFlange)
    annotation (Line(points={{-180,-8},{-220,-8}}, color={0,127,0}));
  connect(frontBar.leftBody, body.flange[1])
    annotation (Line(points={{-162,30},{-162,55}}, color={0,127,0}));
  connect(frontBar.rightWheel, frontRight.wheelFlange)
    annotation (Line(points={{-120,-8},{-80,-8}}, color={0,127,0}));
  connect(frontBar.rightBody, body.flange[2])
    annotation (Line(points={{-138,30},{-138,55}}, color={0,127,0}));
  connect(rearBar.leftWheel, rearLeft.wheelFlange)
    annotation (Line(points={{120,-8},{80,-8}}, color={0,127,0}));
  connect(rearBar.leftBody, body.flange[3])
    annotation (Line(points={{138,30},{138,55}}, color={0,127,0}));
  connect(rearBar.rightWheel, rearRight.wheelFlange)
    annotation (Line(points={{180,-8},{220,-8}}, color={0,127,0}));
  connect(rearBar.rightBody, body.flange[4])
    annotation (Line(points={{162,30},{162,55}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>Extend this and redeclare <code>Wheel</code> as one of the <code>Corners</code>. The masses, places, tires and
bars are those of the saloon in the CommonRoad vehicle models of TU Munich. The height of the centre of mass is an
assumption.</p>
</html>"));
end FourCorners;
