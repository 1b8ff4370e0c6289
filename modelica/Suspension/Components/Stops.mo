within Suspension.Components;
model Stops "Bump and rebound stops"
  extends Interfaces.Compliant;
  parameter Units.Length bumpGap(min=0) = 0.08 "Compression at first contact"
    annotation (Dialog(group="Stroke"));
  parameter Units.Length reboundGap(min=0) = 0.1 "Extension at first contact"
    annotation (Dialog(group="Stroke"));
  parameter Real hardness(unit="N/m2", min=0) = 2e7 "Force over the square of the penetration"
    annotation (Dialog(group="Rubber"));
  parameter Real loss(unit="s/m", min=0) = 0.3 "Share of force that each m/s of penetration speed adds"
    annotation (Dialog(group="Rubber"));
  Units.Length overrun "Extension beyond the free stroke; negative on the bump stop";
equation
  overrun = extension - min(max(extension, -bumpGap), reboundGap);
  tension = hardness*overrun*max(0, abs(overrun) + loss*overrun*der(extension));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-55,0}}, color={0,127,0}),
      Line(points={{60,32},{60,45},{-55,45},{-55,-45},{60,-45},{60,-32}}, color={0,127,0}),
      Line(points={{0,0},{100,0}}, color={0,127,0}),
      Rectangle(extent={{-4,-34},{4,34}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Polygon(points={{-55,22},{-32,10},{-32,-10},{-55,-22}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid),
      Polygon(points={{60,36},{38,30},{38,18},{60,12}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid),
      Polygon(points={{60,-36},{38,-30},{38,-18},{60,-12}}, lineColor={0,0,0}, fillColor={64,64,64}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Progressive rubber stops. For a penetration d the force is</p>
<pre>
hardness*d^2*max(0, 1 + loss*der(d))
</pre>
<p>so it rises from zero at contact and never pulls. By default 20 mm of penetration takes 8 kN.</p>
</html>"));
end Stops;
