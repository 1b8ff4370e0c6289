within Suspension.Pneumatics;
model Bellows "Flexible chamber that turns pressure into force"
  extends Interfaces.Compliant;
  parameter Units.Area area(min=1e-6) = 0.0124 "Effective area at design height"
    annotation (Dialog(group="Geometry"));
  parameter Real areaSlope(unit="m2/m") = -0.005 "Growth of the effective area with compression"
    annotation (Dialog(group="Geometry"));
  parameter Units.Volume designVolume(min=1e-6) = 1.7e-3 "Volume of the bellows at design height"
    annotation (Dialog(group="Geometry"));
  parameter Units.Length height = 0 "Initial length beyond design height"
    annotation (Dialog(group="Geometry"));
  parameter Units.Pressure initialPressure(min=-1e5) = 288000 "Initial pressure, gauge"
    annotation (Dialog(group="Air"));
  parameter Units.Temperature ambientTemperature(min=100) = 293.15 "Of the wall, and initially of the air"
    annotation (Dialog(group="Air"));
  replaceable model Gas = Chamber
    constrainedby Interfaces.Gas "How the air behaves"
    annotation (choicesAllMatching=true, Dialog(group="Air"));

  Interfaces.AirPort port "Opening"
    annotation (Placement(transformation(origin={0,-100}, extent={{-10,-10},{10,10}})));
  Gas gas(
    initialVolume=designVolume + (area - areaSlope*height/2)*height,
    volume=designVolume + (area - areaSlope*length/2)*length,
    initialPressure=initialPressure,
    ambientTemperature=ambientTemperature) "The air inside"
    annotation (Placement(transformation(origin={0,0}, extent={{-20,-20},{20,20}})));
  Units.Length length = height + extension "Length beyond design height";
equation
  tension = -(gas.p - Constants.atmosphere)*(area - areaSlope*length);
  connect(gas.port, port)
    annotation (Line(points={{0,-20},{0,-100}}, color={0,128,192}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-55,0}}, color={0,127,0}),
      Line(points={{55,0},{100,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-45},{2,45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=26),
      Rectangle(extent={{-2,-45},{50,45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=26),
      Rectangle(extent={{-58,-32},{-48,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{48,-32},{58,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Line(points={{0,-40},{0,-100}}, color={0,128,192})}),
    Documentation(info="<html>
<p>The effective area varies linearly with the compression x from design height. The volume is its integral,
so the work at the flanges equals the work on the air.</p>
<pre>
effective area = area + areaSlope*x
volume = designVolume - area*x - areaSlope*x^2/2
force = (p - atmosphere)*(effective area)
</pre>
<p>The walls do not stretch. The model is valid while the volume is positive, which by default is up to 140 mm
of compression.</p>
</html>"));
end Bellows;
