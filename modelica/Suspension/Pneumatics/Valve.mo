within Suspension.Pneumatics;
model Valve "Solenoid valve with ISO 6358 flow and a switching lag"
  parameter Units.Conductance conductance = 5e-8 "Sonic conductance of the open valve"
    annotation (Dialog(group="Valve"));
  parameter Units.Time lag(min=1e-6) = 0.015 "Time constant of switching"
    annotation (Dialog(group="Valve"));
  parameter Units.Ratio criticalRatio(min=0, max=0.9) = 0.3 "Pressure ratio below which the flow is choked"
    annotation (Dialog(group="Valve"));

  Interfaces.AirPort port_a "One side"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.AirPort port_b "The other side"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput command(unit="1") "1 opens the valve and 0 shuts it"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  Units.Ratio opening "Share of the full conductance";
  Units.MassFlow massFlow(nominal=1e-3) "From port_a to port_b";
protected
  constant Units.Ratio laminarRatio = 0.995 "Pressure ratio above which the flow is linear";
  constant Real density(unit="kg/m3") = 1.185 "Of air in the reference state";
  constant Units.Temperature referenceTemperature = 293.15 "Of the reference state";
  Units.Ratio ratio "Downstream over upstream pressure, kept within the subsonic range";
  Units.Temperature upstream "Temperature of the air that enters";
initial equation
  opening = min(max(command, 0), 1);
equation
  lag*der(opening) = min(max(command, 0), 1) - opening;
  ratio = min(max(min(port_a.p, port_b.p)/max(port_a.p, port_b.p), criticalRatio), laminarRatio);
  upstream = noEvent(if port_a.p > port_b.p then port_a.T else port_b.T);
  // The last factor is the upstream pressure, signed, until it falls off linearly in the laminar range.
  massFlow = opening*conductance*density
    *sqrt(referenceTemperature/upstream*(1 - ((ratio - criticalRatio)/(1 - criticalRatio))^2))
    *max(-port_b.p, min(port_a.p, (port_a.p - port_b.p)/(1 - laminarRatio)));
  port_a.massFlow = massFlow;
  port_b.massFlow = -massFlow;
  port_a.enthalpyFlow = Constants.cp*upstream*massFlow;
  port_b.enthalpyFlow = -port_a.enthalpyFlow;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,128,192}),
      Polygon(points={{-65,42},{0,0},{-65,-42}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid),
      Polygon(points={{65,42},{0,0},{65,-42}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid),
      Line(points={{0,0},{0,-100}}, color={0,0,127}),
      Rectangle(extent={{-18,-82},{18,-56}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,50},{150,90}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>With upstream pressure p1 and temperature T1, pressure ratio r and critical ratio b:</p>
<pre>
choked, r &lt;= b:  flow = conductance*p1*1.185*sqrt(293.15/T1)
subsonic:        flow = choked flow*sqrt(1 - ((r - b)/(1 - b))^2)
</pre>
<p>Above r = 0.995 the flow is linear in 1 - r, which removes the infinite slope at equal pressures. The valve
holds no air, does not leak, and leaves the enthalpy unchanged. Connect each side to a chamber or a
supply.</p>
</html>"));
end Valve;
