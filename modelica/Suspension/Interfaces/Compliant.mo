within Suspension.Interfaces;
partial model Compliant "Massless part that acts between two flanges"
  extends TwoFlanges;
  Units.Length extension "Lengthening since static equilibrium";
  Units.Force tension "Force that pulls the flanges together";
equation
  extension = flange_b.s - flange_a.s;
  flange_b.f = tension;
  flange_a.f = -tension;
  annotation (
    Documentation(info="<html>
<p>A component adds one equation that gives <code>tension</code>.</p>
</html>"));
end Compliant;
