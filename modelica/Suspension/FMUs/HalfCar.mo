within Suspension.FMUs;
model HalfCar "The half car, with ports for external parts"
  extends Vehicles.HalfCar;
  extends Interfaces.ExternalParts(corners=n);
equation
  relief[1].force = (if externalSpring[1] then front.spring.flange_b.f else 0)
    + (if externalDamper[1] then front.damper.flange_b.f else 0);
  relief[2].force = (if externalSpring[2] then rear.spring.flange_b.f else 0)
    + (if externalDamper[2] then rear.damper.flange_b.f else 0);
  connect(outside.flange_a, wheelSensor.flange)
    annotation (Line(points={{300,14},{300,-46},{350,-46}}, color={0,127,0}));
  connect(outside.flange_b, body.flange)
    annotation (Line(points={{300,34},{300,44},{228,44},{228,55}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>The FMU behind the preset <code>half-car</code>.</p>
</html>"));
end HalfCar;
