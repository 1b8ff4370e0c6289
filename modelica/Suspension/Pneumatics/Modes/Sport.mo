within Suspension.Pneumatics.Modes;
record Sport "Lowered and firm"
  extends Mode(rideHeight=-0.02, valve=0);
  annotation (
    Documentation(info="<html>
<p>The values of the preset <code>air-sedan-sport</code>.</p>
</html>"));
end Sport;
