within Suspension.FMUs;
model QuarterCar "The quarter car, with signal ports"
  extends Vehicles.QuarterCar;
  extends Interfaces.VehiclePorts;
  Components.Actuator relief(
    force=(if externalSpring then spring.flange_b.f else 0) + (if externalDamper then damper.flange_b.f else 0))
    "Cancels the force of the car's own spring or damper, whatever class that is"
    annotation (Placement(transformation(origin={120,30}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  tireDeflection = tire.extension;
  tireLoad = tire.load;
  connect(bodySensor.flange, bodyFlange)
    annotation (Line(points={{200,70},{0,70}}, color={0,127,0}));
  connect(wheelSensor.flange, wheelFlange)
    annotation (Line(points={{200,-14},{0,-14}}, color={0,127,0}));
  connect(relief.flange_a, wheelFlange)
    annotation (Line(points={{120,20},{120,-14},{0,-14}}, color={0,127,0}));
  connect(relief.flange_b, bodyFlange)
    annotation (Line(points={{120,40},{120,70},{0,70}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-140},{320,120}})),
    Documentation(info="<html>
<p>The FMU behind the presets <code>sedan</code>, <code>sedan-soft-tire</code> and <code>compact</code>.
Extend it to add parts or outputs: pycosim takes any FMU that has these ports.</p>
</html>"));
end QuarterCar;
