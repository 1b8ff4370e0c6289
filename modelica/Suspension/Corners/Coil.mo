within Suspension.Corners;
model Coil "Corner with a linear spring and damper, and an ideal actuator"
  extends Bare;
  parameter Units.Stiffness stiffness(min=0) = 24000 "Spring rate at the wheel"
    annotation (Dialog(group="Suspension"));
  parameter Units.Damping damping(min=0) = 1000 "Damping rate at the damper"
    annotation (Dialog(group="Suspension"));
  parameter Units.Ratio damperRatio(min=0.1) = 1 "Stroke of the damper per travel of the wheel"
    annotation (Dialog(group="Suspension"));

  Components.Actuator actuator "Active force"
    annotation (Placement(transformation(origin={-50,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  replaceable Components.Spring spring(stiffness=stiffness)
    constrainedby Interfaces.TwoFlanges "Main spring"
    annotation (choicesAllMatching=true,
      Placement(transformation(origin={0,30}, extent={{-10,10},{10,-10}}, rotation=90)));
  replaceable Components.Damper damper(damping=damping*damperRatio^2)
    constrainedby Interfaces.TwoFlanges "Shock absorber"
    annotation (choicesAllMatching=true,
      Placement(transformation(origin={50,30}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  connect(force, actuator.force)
    annotation (Line(points={{-170,30},{-62,30}}, color={0,0,127}));
  connect(actuator.flange_a, wheelFlange)
    annotation (Line(points={{-50,20},{-50,-14},{0,-14}}, color={0,127,0}));
  connect(actuator.flange_b, bodyFlange)
    annotation (Line(points={{-50,40},{-50,70},{0,70}}, color={0,127,0}));
  connect(spring.flange_a, wheelFlange)
    annotation (Line(points={{0,20},{0,-14}}, color={0,127,0}));
  connect(spring.flange_b, bodyFlange)
    annotation (Line(points={{0,40},{0,70}}, color={0,127,0}));
  connect(damper.flange_a, wheelFlange)
    annotation (Line(points={{50,20},{50,-14},{0,-14}}, color={0,127,0}));
  connect(damper.flange_b, bodyFlange)
    annotation (Line(points={{50,40},{50,70},{0,70}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>A spring, a damper and an actuator side by side, over a wheel on its tire. The spring gives the force beyond
the static load. There are no stops, so trust it while the travel stays within the real stroke.</p>
</html>"));
end Coil;
