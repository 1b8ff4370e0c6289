within Suspension.Interfaces;
partial model Body "The share of a car's body that rests on one corner"
  parameter Units.Mass bodyMass = 365 "Sprung mass on this wheel"
    annotation (Dialog(group="Masses"));
  Components.Mass body(mass=bodyMass) "Sprung mass"
    annotation (Placement(transformation(origin={0,100}, extent={{-16,16},{16,-16}}, rotation=90)));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-60,40},{60,80}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid)}),
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>A quarter car extends this and a corner, so the parts and parameters of both are its own.</p>
</html>"));
end Body;
