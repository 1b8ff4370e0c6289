within Suspension.Validation;
model PolytropicSpring "A spring with polytropic chambers follows the polytropic law"
  extends Rigs.SpringRig(
    motion(amplitude=0.05),
    command(before=0),
    spring(redeclare model Gas = Pneumatics.PolytropicChamber(n=1.2), areaSlope=0, friction=0, rubberStiffness=0));
  extends Interfaces.Example;
  Units.Force exact = spring.area*((spring.initialPressure + Constants.atmosphere)
    /(1 - spring.area*motion.y/spring.mainVolume)^1.2 - Constants.atmosphere) "Force by theory";
equation
  assert(abs(spring.force - exact) < 0.01, "The force departs from theory");
  annotation (
    experiment(StopTime=2, Interval=0.005, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>spring.force</code> and <code>exact</code> against <code>motion.y</code>: one curve, with no
loop.</p>
</html>"));
end PolytropicSpring;
