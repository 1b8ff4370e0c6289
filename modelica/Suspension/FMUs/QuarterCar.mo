within Suspension.FMUs;
model QuarterCar "The quarter car, with signal ports"
  extends Vehicles.QuarterCar;
  extends Interfaces.VehicleOutputs;
  Interfaces.RealInput springForce(unit="N") "Force of an external spring at the wheel, beyond the static load"
    annotation (Placement(transformation(origin={-170,54}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-110,85}, extent={{-10,-10},{10,10}})));
  Components.Actuator outside "Where an external spring acts"
    annotation (Placement(transformation(origin={-120,54}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  bodyPosition = body.s;
  bodyVelocity = body.v;
  bodyAcceleration = body.a;
  wheelPosition = wheel.s;
  wheelVelocity = wheel.v;
  wheelAcceleration = wheel.a;
  travel = body.s - wheel.s;
  tireDeflection = tire.extension;
  tireLoad = tire.load;
  connect(springForce, outside.force)
    annotation (Line(points={{-170,54},{-132,54}}, color={0,0,127}));
  connect(outside.flange_a, wheel.flange_b)
    annotation (Line(points={{-120,44},{-120,-14},{0,-14},{0,-24}}, color={0,127,0}));
  connect(outside.flange_b, body.flange_a)
    annotation (Line(points={{-120,64},{-120,70},{0,70},{0,78}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{260,120}})),
    Documentation(info="<html>
<p>The FMU behind the presets <code>sedan</code>, <code>sedan-soft-tire</code> and <code>compact</code>.
Extend it to add parts or outputs: pycosim takes any FMU that has these ports.</p>
</html>"));
end QuarterCar;
