within Suspension.FMUs;
model FullCar "The full car, with ports for external parts"
  extends Vehicles.FullCar;
  extends Interfaces.ExternalParts(corners=n);
equation
  relief[1].force = (if externalSpring[1] then frontLeft.spring.flange_b.f else 0)
    + (if externalDamper[1] then frontLeft.damper.flange_b.f else 0);
  relief[2].force = (if externalSpring[2] then frontRight.spring.flange_b.f else 0)
    + (if externalDamper[2] then frontRight.damper.flange_b.f else 0);
  relief[3].force = (if externalSpring[3] then rearLeft.spring.flange_b.f else 0)
    + (if externalDamper[3] then rearLeft.damper.flange_b.f else 0);
  relief[4].force = (if externalSpring[4] then rearRight.spring.flange_b.f else 0)
    + (if externalDamper[4] then rearRight.damper.flange_b.f else 0);
  connect(outside.flange_a, wheelSensor.flange)
    annotation (Line(points={{300,14},{300,-46},{350,-46}}, color={0,127,0}));
  connect(outside.flange_b, body.flange)
    annotation (Line(points={{300,34},{300,44},{228,44},{228,55}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>The FMU behind the preset <code>full-car</code>.</p>
</html>"));
end FullCar;
