within Suspension.Validation;
model AirBalances "Mass and energy are conserved while the valve opens under load"
  extends Rigs.SpringRig(motion(amplitude=0.05, frequency=1), command(before=0, after=1, startTime=1.25));
  extends Interfaces.Example;
  Units.Mass mass = spring.bellows.gas.mass + spring.auxiliary.mass "Air in both chambers";
  Units.Energy energy = Constants.cv*(spring.bellows.gas.mass*spring.bellows.gas.T + spring.auxiliary.mass*spring.auxiliary.T)
    "Its internal energy";
  Units.Energy account "Initial energy, plus the work at the flanges and the heat from the walls";
initial equation
  account = energy;
equation
  der(account) = spring.bellows.gas.heatFlow + spring.auxiliary.heatFlow
    + (Constants.atmosphere*(spring.area + spring.areaSlope*motion.y) - spring.bellows.tension)*motion.rate;
  assert(abs(mass/(spring.bellows.gas.startMass + spring.auxiliary.startMass) - 1) < 1e-7, "Mass is not conserved");
  assert(abs(energy - account) < 0.02, "Energy is not conserved");
  annotation (
    experiment(StopTime=3, Interval=0.002, Tolerance=1e-8),
    Documentation(info="<html>
<p>Plot <code>energy</code> and <code>account</code>: they coincide, while each swings by some hundred joules.
The valve opens at full compression, with the largest pressure difference across it.</p>
</html>"));
end AirBalances;
