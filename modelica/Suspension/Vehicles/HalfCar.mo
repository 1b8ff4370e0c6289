within Suspension.Vehicles;
model HalfCar "One side of a saloon, which heaves and pitches"
  extends Chassis(
    cornerX={1.156, -1.423},
    body(final y=zeros(n), final rollInertia=1, final place={payloadX, 0, payloadZ}, lateralAcceleration=0));
  parameter Units.Stiffness stiffness[n](each min=0) = {24453, 19636} "Spring rate at the wheel"
    annotation (Dialog(group="Suspension"));
  parameter Units.Damping damping[n](each min=0) = {1786, 1649} "Damping rate at the damper"
    annotation (Dialog(group="Suspension"));
  parameter Units.Ratio damperRatio(min=0.1) = 1 "Stroke of each damper per travel of its wheel"
    annotation (Dialog(group="Suspension"));
  replaceable model Wheel = Corners.Coil
    constrainedby Corners.Coil(tireDamping=tireDamping, tireLiftOff=tireLiftOff, damperRatio=damperRatio)
    "The class of both corners";

  Wheel front(
    sprungWeight=sprungWeight[1], wheelMass=wheelMass[1], tireStiffness=tireStiffness[1],
    stiffness=stiffness[1], damping=damping[1]) "Front corner"
    annotation (Placement(transformation(origin={-150,0}, extent={{-30,-30},{30,30}})));
  Wheel rear(
    sprungWeight=sprungWeight[2], wheelMass=wheelMass[2], tireStiffness=tireStiffness[2],
    stiffness=stiffness[2], damping=damping[2]) "Rear corner"
    annotation (Placement(transformation(origin={150,0}, extent={{-30,-30},{30,30}})));
equation
  tireDeflection = {front.tire.extension, rear.tire.extension};
  tireLoad = {front.tire.load, rear.tire.load};
  connect(front.bodyFlange, body.flange[1])
    annotation (Line(points={{-150,30},{-150,55}}, color={0,127,0}));
  connect(front.wheelFlange, wheelSensor[1].flange)
    annotation (Line(points={{-150,-8},{-115,-8},{-115,-46},{350,-46}}, color={0,127,0}));
  connect(rear.bodyFlange, body.flange[2])
    annotation (Line(points={{150,30},{150,55}}, color={0,127,0}));
  connect(rear.wheelFlange, wheelSensor[2].flange)
    annotation (Line(points={{150,-8},{185,-8},{185,-46},{350,-46}}, color={0,127,0}));
  connect(force[1], front.force)
    annotation (Line(points={{-390,-158},{-214,-158},{-214,18},{-183,18}}, color={0,0,127}));
  connect(force[2], rear.force)
    annotation (Line(points={{-390,-158},{86,-158},{86,18},{117,18}}, color={0,0,127}));
  connect(road[1], front.road)
    annotation (Line(points={{-390,-86},{-196,-86},{-196,-15},{-183,-15}}, color={0,0,127}));
  connect(road[2], rear.road)
    annotation (Line(points={{-390,-86},{104,-86},{104,-15},{117,-15}}, color={0,0,127}));
  connect(roadVelocity[1], front.roadVelocity)
    annotation (Line(points={{-390,-62},{-190,-62},{-190,-24},{-183,-24}}, color={0,0,127}));
  connect(roadVelocity[2], rear.roadVelocity)
    annotation (Line(points={{-390,-62},{110,-62},{110,-24},{117,-24}}, color={0,0,127}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>Half the body of <a href=\"modelica://Suspension.Vehicles.FullCar\">FullCar</a> on one front and one rear corner.
It moves as that car does when both tracks are alike, and an anti-roll bar then has nothing to do. A payload here is
the share of one side.</p>
</html>"));
end HalfCar;
