within Suspension.Pneumatics;
model Leveller "Fills or vents an air spring until its travel is back at zero"
  parameter Units.Pressure supplyPressure = 8e5 "Of the reservoir, gauge";
  parameter Units.Conductance conductance = 1e-9 "Of the fill valve. The vent valve has twice as much";
  parameter Units.Length band(min=1e-6) = 0.02 "Error at which a valve is fully open";
  parameter Units.Time smoothing(min=1e-6) = 0.5 "Time constant that keeps the road's bumps from the valves";
  Interfaces.Flange flange_a "On the wheel"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange flange_b "On the body"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.AirPort port "To the spring"
    annotation (Placement(transformation(origin={0,100}, extent={{-10,-10},{10,10}})));
  Supply reservoir(pressure=supplyPressure) "Compressed air"
    annotation (Placement(transformation(origin={-70,50}, extent={{-10,-10},{10,10}})));
  Valve fill(conductance=conductance, command=-error/band) "Fill valve"
    annotation (Placement(transformation(origin={-30,50}, extent={{-10,-10},{10,10}})));
  Supply outside "Atmosphere"
    annotation (Placement(transformation(origin={70,50}, extent={{10,-10},{-10,10}})));
  Valve vent(conductance=2*conductance, command=error/band) "Vent valve"
    annotation (Placement(transformation(origin={30,50}, extent={{-10,-10},{10,10}})));
  Sensors.TravelSensor sensor "Height sensor"
    annotation (Placement(transformation(origin={0,0}, extent={{-10,-10},{10,10}})));
  Units.Length error(start=0, fixed=true) "Smoothed travel";
equation
  smoothing*der(error) = sensor.travel - error;
  connect(flange_a, sensor.flange_a)
    annotation (Line(points={{-100,0},{-10,0}}, color={0,127,0}));
  connect(sensor.flange_b, flange_b)
    annotation (Line(points={{10,0},{100,0}}, color={0,127,0}));
  connect(reservoir.port, fill.port_a)
    annotation (Line(points={{-60,50},{-40,50}}, color={0,128,192}));
  connect(fill.port_b, port)
    annotation (Line(points={{-20,50},{0,50},{0,100}}, color={0,128,192}));
  connect(port, vent.port_a)
    annotation (Line(points={{0,100},{0,50},{20,50}}, color={0,128,192}));
  connect(vent.port_b, outside.port)
    annotation (Line(points={{40,50},{60,50}}, color={0,128,192}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{100,0}}, color={0,127,0}),
      Line(points={{0,50},{0,100}}, color={0,128,192}),
      Rectangle(extent={{-60,-50},{60,50}}, lineColor={0,128,192}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{-40,26},{40,-26},{40,26},{-40,-26}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,-100},{150,-60}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Opens the fill valve in proportion to how far the body has sunk, and the vent valve in proportion to how far it
has risen. Both commands are the smoothed <code>error</code> over <code>band</code>. The spring sums the flow, so no
error is left. The leveller exerts no force on its flanges.</p>
</html>"));
end Leveller;
