within Suspension.FMUs;
model AirSpring "The air spring on a shaker, with signal ports"
  extends Interfaces.AirSpringParameters;
  parameter Units.Pressure initialPressure(min=0) = 288000 "Initial pressure, gauge"
    annotation (Dialog(group="Air"));
  parameter Units.Length height = 0 "Length beyond design height at zero compression"
    annotation (Dialog(group="Geometry"));

  Interfaces.RealInput compression(unit="m") "Shortening of the spring"
    annotation (Placement(transformation(origin={-110,-40}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput compressionVelocity(unit="m/s") "Derivative of the compression"
    annotation (Placement(transformation(origin={-110,-80}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput valve(unit="1", min=0, max=1, start=1) "1 opens the valve and 0 shuts it"
    annotation (Placement(transformation(origin={-110,10}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput force(unit="N") "Total force; positive pushes the ends apart"
    annotation (Placement(transformation(origin={110,50}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput pressure(unit="Pa") "Pressure in the bellows, gauge"
    annotation (Placement(transformation(origin={110,0}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput temperature(unit="K") "Temperature of the air in the bellows"
    annotation (Placement(transformation(origin={110,-50}, extent={{-10,-10},{10,10}})));

  Rigs.Shaker shaker "Drives the lower end"
    annotation (Placement(transformation(origin={0,-50}, extent={{-15,-15},{15,15}})));
  Pneumatics.AirSpring spring(
    initialPressure=initialPressure,
    height=height,
    area=area,
    areaSlope=areaSlope,
    mainVolume=mainVolume,
    auxiliaryVolume=auxiliaryVolume,
    ambientTemperature=ambientTemperature,
    thermalTime=thermalTime,
    conductance=conductance,
    valveLag=valveLag,
    friction=friction,
    frictionDistance=frictionDistance,
    rubberStiffness=rubberStiffness,
    rubberTime=rubberTime) "Specimen"
    annotation (Placement(transformation(origin={0,10}, extent={{-20,20},{20,-20}}, rotation=90)));
  Components.Fixed frame "Holds the upper end"
    annotation (Placement(transformation(origin={0,60}, extent={{-10,-10},{10,10}}, rotation=180)));
equation
  force = spring.force;
  pressure = spring.pressure;
  temperature = spring.bellows.gas.T;
  connect(compression, shaker.position)
    annotation (Line(points={{-110,-40},{-60,-40},{-60,-44},{-18,-44}}, color={0,0,127}));
  connect(compressionVelocity, shaker.velocity)
    annotation (Line(points={{-110,-80},{-60,-80},{-60,-56},{-18,-56}}, color={0,0,127}));
  connect(valve, spring.valve)
    annotation (Line(points={{-110,10},{-24,10}}, color={0,0,127}));
  connect(shaker.flange, spring.flange_a)
    annotation (Line(points={{0,-35},{0,-10}}, color={0,127,0}));
  connect(spring.flange_b, frame.flange)
    annotation (Line(points={{0,30},{0,60}}, color={0,127,0}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,127,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{0,-80},{0,80}}, color={0,127,0}),
      Rectangle(extent={{-50,-45},{50,2}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=24),
      Rectangle(extent={{-50,-2},{50,45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=24),
      Text(extent={{-150,105},{150,145}}, textString="%name", textColor={0,0,255})}),
    Diagram(coordinateSystem(extent={{-100,-100},{160,100}})),
    Documentation(info="<html>
<p>The specimen of <code>pycosim rig</code>, and a force block for any car. <code>initialPressure</code> and
the air's mass belong to zero compression. The caller must keep <code>compressionVelocity</code> the
derivative of <code>compression</code>.</p>
</html>"));
end AirSpring;
