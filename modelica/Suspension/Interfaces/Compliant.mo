within Suspension.Interfaces;
partial model Compliant "Massless part that acts between two flanges"
  Flange flange_a "Lower end"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Flange flange_b "Upper end"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Units.Length extension "Lengthening since static equilibrium";
  Units.Force tension "Force that pulls the flanges together";
equation
  extension = flange_b.s - flange_a.s;
  flange_b.f = tension;
  flange_a.f = -tension;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Text(extent={{-150,50},{150,90}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>A component adds one equation that gives <code>tension</code>.</p>
</html>"));
end Compliant;
