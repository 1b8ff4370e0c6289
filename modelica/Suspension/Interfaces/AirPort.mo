within Suspension.Interfaces;
connector AirPort "Opening through which air flows"
  Units.Pressure p(nominal=1e5) "Pressure, absolute";
  flow Units.MassFlow massFlow(nominal=1e-3) "Flow into the component";
  Units.Temperature T(nominal=300) "Temperature in the chamber or supply at this point";
  flow Units.Power enthalpyFlow(nominal=100) "Enthalpy into the component";
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Ellipse(extent={{-100,-100},{100,100}}, lineColor={0,128,192}, fillColor={0,128,192}, fillPattern=FillPattern.Solid)}),
    Diagram(graphics={
      Ellipse(extent={{-40,-40},{40,40}}, lineColor={0,128,192}, fillColor={0,128,192}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Each connection joins one chamber or supply, which sets pressure and temperature, to any number of valves,
which set the flows. No equations then need solving by iteration.</p>
</html>"));
end AirPort;
