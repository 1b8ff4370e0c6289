within Suspension.Pneumatics;
model PolytropicChamber "Chamber whose pressure is a fixed power of its density"
  extends Interfaces.Gas;
  parameter Units.Ratio n(min=1) = 1.3 "Polytropic exponent: 1 is isothermal and 1.4 adiabatic"
    annotation (Dialog(group="Air"));
equation
  p = startPressure*(mass/startMass*initialVolume/volume)^n;
  T = p*volume/(mass*Constants.gasConstant);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Text(extent={{-50,-45},{50,55}}, textString="n", textColor={0,128,192})}),
    Documentation(info="<html>
<p>A drop-in alternative to <code>Chamber</code>, with one state fewer and no thermal damping.</p>
<pre>
p/density^n = constant
</pre>
<p>Filling it warms the air for good, so use <code>Chamber</code> to study changes of ride height.</p>
</html>"));
end PolytropicChamber;
