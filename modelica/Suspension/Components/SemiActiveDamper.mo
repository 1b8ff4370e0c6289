within Suspension.Components;
model SemiActiveDamper "Damper with bump and rebound rates, which a command scales"
  extends Interfaces.Compliant;
  parameter Units.Damping bumpDamping(min=0) = 700 "Rate in compression, at a command of 0.5"
    annotation (Dialog(group="Rates"));
  parameter Units.Damping reboundDamping(min=0) = 1300 "Rate in extension, at a command of 0.5"
    annotation (Dialog(group="Rates"));
  parameter Units.Ratio range(min=0, max=1) = 0.7 "Share by which the command can lower or raise the rates"
    annotation (Dialog(group="Rates"));
  parameter Units.Velocity blend(min=1e-6) = 0.02 "Speed over which one rate gives way to the other"
    annotation (Dialog(group="Rates"));
  Interfaces.RealInput command(unit="1") "0 is softest and 1 is firmest"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  Units.Velocity velocity = der(extension) "Rate of extension";
equation
  tension = (1 + range*(2*min(max(command, 0), 1) - 1))*velocity
    *(reboundDamping + bumpDamping + (reboundDamping - bumpDamping)*velocity/sqrt(velocity^2 + blend^2))/2;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-50,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-30},{25,30}}, lineColor={0,127,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Line(points={{55,30},{-50,30},{-50,-30},{55,-30}}, color={0,127,0}),
      Line(points={{25,0},{100,0}}, color={0,127,0}),
      Line(points={{-45,-45},{35,48}}, color={0,0,0}, arrow={Arrow.None,Arrow.Filled}),
      Line(points={{0,-100},{0,-60},{-45,-60},{-45,-45}}, color={0,0,127})}),
    Documentation(info="<html>
<p>The rate is <code>bumpDamping</code> or <code>reboundDamping</code>, times a factor from <code>1 -
range</code> to <code>1 + range</code>. It follows the command at once and never supplies energy. There is no
blow-off, so the force stays proportional at high speed.</p>
</html>"));
end SemiActiveDamper;
