within Suspension.Vehicles;
model FullCar "Saloon on linear springs and dampers, with ideal actuators"
  extends FourCorners(
    redeclare replaceable model Wheel = Corners.Coil
      constrainedby Corners.Coil(tireDamping=tireDamping, tireLiftOff=tireLiftOff, damperRatio=damperRatio),
    frontLeft(stiffness=stiffness[1], damping=damping[1]),
    frontRight(stiffness=stiffness[2], damping=damping[2]),
    rearLeft(stiffness=stiffness[3], damping=damping[3]),
    rearRight(stiffness=stiffness[4], damping=damping[4]));
  parameter Units.Stiffness stiffness[n](each min=0) = {24453, 24453, 19636, 19636} "Spring rate at the wheel"
    annotation (Dialog(group="Suspension"));
  parameter Units.Damping damping[n](each min=0) = {1786, 1786, 1649, 1649} "Damping rate at the damper"
    annotation (Dialog(group="Suspension"));
  parameter Units.Ratio damperRatio(min=0.1) = 1 "Stroke of each damper per travel of its wheel"
    annotation (Dialog(group="Suspension"));
  annotation (
    Diagram(coordinateSystem(extent={{-400,-170},{510,180}})),
    Documentation(info="<html>
<p>The body heaves and pitches near 1.4 Hz and rolls at 2.3 Hz, and the wheels hop near 12 Hz. The car is linear
while its tires are on the road. It starts in equilibrium with any payload.</p>
</html>"));
end FullCar;
