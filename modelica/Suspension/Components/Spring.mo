within Suspension.Components;
model Spring "Linear spring"
  extends Interfaces.Compliant;
  parameter Units.Stiffness stiffness(min=0) = 24000 "Spring rate";
equation
  tension = stiffness*extension;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-60,0},{-50,-30},{-30,30},{-10,-30},{10,30},{30,-30},{50,30},{60,0},{100,0}}, color={0,127,0})}),
    Documentation(info="<html>
<p>Gives the force beyond its static load, at any extension.</p>
<pre>
tension = stiffness*extension
</pre>
</html>"));
end Spring;
