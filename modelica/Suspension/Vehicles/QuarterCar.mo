within Suspension.Vehicles;
model QuarterCar "Quarter car with a linear spring and damper, and an ideal actuator"
  extends Corner;
  parameter Units.Stiffness stiffness(min=0) = 24000 "Spring rate at the wheel"
    annotation (Dialog(group="Suspension"));
  parameter Units.Damping damping(min=0) = 1000 "Damping rate at the wheel"
    annotation (Dialog(group="Suspension"));

  Components.Actuator actuator "Active force"
    annotation (Placement(transformation(origin={-50,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Spring spring(stiffness=if externalSpring then 0 else stiffness) "Main spring"
    annotation (Placement(transformation(origin={0,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Damper damper(damping=damping) "Shock absorber"
    annotation (Placement(transformation(origin={50,30}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  connect(force, actuator.force)
    annotation (Line(points={{-170,30},{-62,30}}, color={0,0,127}));
  connect(actuator.flange_a, wheel.flange_b)
    annotation (Line(points={{-50,20},{-50,-14},{0,-14},{0,-24}}, color={0,127,0}));
  connect(actuator.flange_b, body.flange_a)
    annotation (Line(points={{-50,40},{-50,70},{0,70},{0,78}}, color={0,127,0}));
  connect(spring.flange_a, wheel.flange_b)
    annotation (Line(points={{0,20},{0,-24}}, color={0,127,0}));
  connect(spring.flange_b, body.flange_a)
    annotation (Line(points={{0,40},{0,78}}, color={0,127,0}));
  connect(damper.flange_a, wheel.flange_b)
    annotation (Line(points={{50,20},{50,-14},{0,-14},{0,-24}}, color={0,127,0}));
  connect(damper.flange_b, body.flange_a)
    annotation (Line(points={{50,40},{50,70},{0,70},{0,78}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>A body on a spring, a damper and an actuator, over a wheel on its tire. The defaults are the
<code>sedan</code> preset, with the body mode near 1.25 Hz and the wheel mode near 15 Hz.</p>
<p>The car is linear while its tire is on the road. With <code>tireLiftOff=false</code> it is linear throughout,
and the tire pulls on the road. It has no stops, so trust it while the travel stays within the real stroke.</p>
</html>"));
end QuarterCar;
