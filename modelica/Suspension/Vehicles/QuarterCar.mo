within Suspension.Vehicles;
model QuarterCar "Quarter car with a linear spring and damper, and an ideal actuator"
  extends Corners.Coil(sprungWeight=bodyMass*Constants.gravity);
  extends Interfaces.Body;
equation
  connect(bodyFlange, body.flange_a)
    annotation (Line(points={{0,70},{0,84}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>A body on <code>Corners.Coil</code>. The defaults are the <code>sedan</code> preset, with the body mode near
1.25 Hz and the wheel mode near 15 Hz.</p>
<p>The car is linear while its tire is on the road. With <code>tireLiftOff=false</code> it is linear throughout,
and the tire pulls on the road.</p>
</html>"));
end QuarterCar;
