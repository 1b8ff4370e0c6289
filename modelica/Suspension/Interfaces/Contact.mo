within Suspension.Interfaces;
partial model Contact "What lies between the road and a wheel"
  extends Compliant;
  parameter Units.Force staticLoad = 4000 "Weight that the tire carries at rest";
  Units.Force load "Force of the road on the tire, static load included";
equation
  load = staticLoad - tension;
  annotation (
    Documentation(info="<html>
<p>A tire adds one equation that gives <code>tension</code>, and can then be the tire of any corner. The road is
at <code>flange_a</code>.</p>
</html>"));
end Contact;
