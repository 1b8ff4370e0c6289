within Suspension.Interfaces;
partial model AirCornerParameters "The parameters that all air-sprung corners of a car share"
  extends AirSpringParameters;
  parameter Units.Ratio motionRatio(min=0.1) = 1 "Compression of the spring per travel of the wheel"
    annotation (Dialog(group="Suspension"));
  parameter Units.Length rideHeight = 0 "Body height above design height"
    annotation (Dialog(group="Suspension"));
  parameter Units.Length bumpGap(min=0) = 0.08 "Travel from design height to the bump stop"
    annotation (Dialog(group="Suspension"));
  parameter Units.Length reboundGap(min=0) = 0.1 "Travel from design height to the rebound stop"
    annotation (Dialog(group="Suspension"));
  parameter Units.Ratio damperRatio(min=0.1) = 1 "Stroke of the damper per travel of the wheel"
    annotation (Dialog(group="Damper"));
  parameter Units.Time actuatorLag(min=1e-6) = 0.01 "Time constant"
    annotation (Dialog(group="Actuator"));
  parameter Units.Force actuatorLimit(min=0) = 4000 "Largest force"
    annotation (Dialog(group="Actuator"));
  annotation (
    Documentation(info="<html>
<p>The corner and the whole car both extend this, so that a parameter has one name and one default.</p>
</html>"));
end AirCornerParameters;
