within Suspension.Examples;
model AirSpringLoop "The air spring under a sine, with the valve shutting halfway"
  extends Rigs.SpringRig(motion(amplitude=0.02, frequency=0.4), command(after=0, startTime=5));
  extends Interfaces.Example;
  annotation (
    experiment(StopTime=10, Interval=0.005, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>spring.force</code> against <code>motion.y</code>. The loop's slope is about 30 N/mm while the
valve is open, and about 48 N/mm once it has shut. Its width comes from friction and heat exchange.</p>
</html>"));
end AirSpringLoop;
