within Suspension.Pneumatics.Modes;
record Comfort "Slightly raised and soft"
  extends Mode(rideHeight=0.015, valve=1);
  annotation (
    Documentation(info="<html>
<p>The values of the preset <code>air-sedan-comfort</code>.</p>
</html>"));
end Comfort;
