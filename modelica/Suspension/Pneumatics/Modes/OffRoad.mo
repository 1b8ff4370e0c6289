within Suspension.Pneumatics.Modes;
record OffRoad "Raised for a long bump stroke"
  extends Mode(rideHeight=0.04, valve=1);
  annotation (
    Documentation(info="<html>
<p>The values of the preset <code>air-sedan-off-road</code>.</p>
</html>"));
end OffRoad;
