within Suspension.Interfaces;
partial model ExternalParts "The ports for external springs and dampers of a car with several corners"
  constant Integer corners = 4 "Number of corners";
  parameter Boolean externalSpring[corners] = fill(false, corners) "Whether springForce replaces the spring"
    annotation (Dialog(group="Suspension"));
  parameter Boolean externalDamper[corners] = fill(false, corners) "Whether springForce replaces the damper"
    annotation (Dialog(group="Suspension"));
  RealInput springForce[corners](each unit="N")
    "Force of an external spring and damper at the wheel, beyond the static load"
    annotation (Placement(transformation(origin={-390,130}, extent={{-14,-14},{14,14}}),
      iconTransformation(origin={-106,-40}, extent={{-6,-6},{6,6}})));
  Components.Actuator outside[corners] "Where external parts act"
    annotation (Placement(transformation(origin={300,24}, extent={{-10,10},{10,-10}}, rotation=90)));
  Components.Actuator relief[corners] "Cancels the force of the car's own spring or damper, whatever class that is"
    annotation (Placement(transformation(origin={320,-20}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  connect(springForce, outside.force)
    annotation (Line(points={{-390,130},{276,130},{276,24},{288,24}}, color={0,0,127}));
  connect(relief.flange_a, outside.flange_a)
    annotation (Line(points={{320,-30},{320,-46},{300,-46},{300,14}}, color={0,127,0}));
  connect(relief.flange_b, outside.flange_b)
    annotation (Line(points={{320,-10},{320,44},{300,44},{300,34}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>A class in <code>FMUs</code> extends this and a car. It connects <code>outside</code> to the body and the wheels,
and gives <code>relief</code> the force of each part that is replaced.</p>
</html>"));
end ExternalParts;
