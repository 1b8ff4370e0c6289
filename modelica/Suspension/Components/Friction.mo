within Suspension.Components;
model Friction "Dry friction with memory, after Dahl"
  // The nominal value is that of the forces beside it, so that solvers do not resolve the friction needlessly finely.
  extends Interfaces.Compliant(tension(start=0, fixed=true, nominal=3000));
  parameter Units.Force slidingForce(min=0) = 10 "Force in steady sliding";
  parameter Units.Length distance(min=1e-6) = 0.001 "Travel over which the force builds up";
equation
  distance*der(tension) = slidingForce*der(extension) - tension*abs(der(extension));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-60,0},{-60,-12},{40,-12}}, color={0,127,0}),
      Line(points={{100,0},{60,0},{60,22},{25,22}}, color={0,127,0}),
      Rectangle(extent={{-25,-6},{25,40}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Line(points={{-40,-12},{-54,-32}}, color={0,127,0}),
      Line(points={{-15,-12},{-29,-32}}, color={0,127,0}),
      Line(points={{10,-12},{-4,-32}}, color={0,127,0}),
      Line(points={{35,-12},{21,-32}}, color={0,127,0})}),
    Documentation(info="<html>
<p>After each reversal the force moves towards the sliding force, by 63% in each <code>distance</code>. It
depends on the path and not on the speed, and it stays when the motion stops. In motion much smaller than
<code>distance</code> it acts as a spring.</p>
</html>"));
end Friction;
