within Suspension.Components;
model ServoActuator "Force actuator with a lag and a limit"
  extends Interfaces.Compliant;
  parameter Units.Time lag(min=1e-6) = 0.01 "Time constant";
  parameter Units.Force limit(min=0) = 4000 "Largest force in either direction";
  Interfaces.RealInput command(unit="N") "Positive pushes the flanges apart"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  Units.Force force(start=0, fixed=true, nominal=1000) "The force that acts";
equation
  lag*der(force) = min(max(command, -limit), limit) - force;
  tension = -force;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Ellipse(extent={{-40,-40},{40,40}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{-32,0},{-8,14},{-8,-14}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Polygon(points={{32,0},{8,14},{8,-14}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Line(points={{0,-100},{0,-40}}, color={0,0,127}),
      Rectangle(extent={{-24,-86},{24,-52}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{-17,-80},{-10,-62},{17,-59}}, color={0,0,127}, smooth=Smooth.Bezier)}),
    Documentation(info="<html>
<p>A first-order lag towards the limited command. It starts at zero, and the force does not depend on the
speed.</p>
<pre>
lag*der(force) = min(max(command, -limit), limit) - force
</pre>
</html>"));
end ServoActuator;
