within Suspension.FMUs;
model Suv "A heavy air-sprung corner with a digressive adjustable damper"
  extends AirCar(
    bodyMass=560,
    wheelMass=58,
    tireStiffness=280000,
    tireDamping=150,
    motionRatio=0.75,
    area=0.0115,
    mainVolume=1.6e-3,
    damperRatio=0.75,
    final bumpDamping=0,
    final reboundDamping=0,
    redeclare replaceable Components.TableDamper damper(
      velocities={-1.5, -1, -0.52, -0.26, -0.13, -0.05, 0, 0.05, 0.13, 0.26, 0.52, 1, 1.5},
      forces={
        {-1500, -1100, -680, -400, -230, -100, 0, 140, 340, 620, 1100, 1850, 2550},
        {-2900, -2400, -1850, -1450, -1100, -600, 0, 900, 2000, 2900, 3700, 4700, 5600}},
      ratio=damperRatio,
      lag=damperLag));
  parameter Units.Time damperLag(min=1e-6) = 0.012 "Time constant with which the damper follows its command"
    annotation (Dialog(group="Damper"));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-140},{320,120}})),
    Documentation(info="<html>
<p>The FMU behind the preset <code>suv</code>. Its values and the damper's two curves are invented, but typical.
The curves take the place of <code>bumpDamping</code> and <code>reboundDamping</code>.</p>
</html>"));
end Suv;
