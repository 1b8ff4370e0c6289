within Suspension.Pneumatics;
model AirSpring "Double-chamber air spring with a solenoid valve"
  extends Interfaces.AirSpringParameters;
  parameter Units.Pressure initialPressure(min=0) = 288000 "Initial pressure, gauge"
    annotation (Dialog(group="Air"));
  parameter Units.Length height = 0 "Initial length beyond design height"
    annotation (Dialog(group="Geometry"));
  replaceable model Gas = Chamber(thermalTime=thermalTime)
    constrainedby Interfaces.Gas "How the air behaves"
    annotation (choicesAllMatching=true, Dialog(group="Air"));

  Interfaces.Flange flange_a "Lower end"
    annotation (Placement(transformation(origin={0,-100}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange flange_b "Upper end"
    annotation (Placement(transformation(origin={0,100}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.RealInput valve(unit="1", min=0, max=1, start=1) "1 opens the valve and 0 shuts it"
    annotation (Placement(transformation(origin={130,-60}, extent={{-10,-10},{10,10}}, rotation=180),
      iconTransformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  Interfaces.AirPort port "For filling and venting; leave it unconnected to seal the spring"
    annotation (Placement(transformation(origin={120,-30}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={60,-100}, extent={{-10,-10},{10,10}})));

  Bellows bellows(
    redeclare model Gas = Gas,
    area=area,
    areaSlope=areaSlope,
    designVolume=mainVolume,
    height=height,
    initialPressure=initialPressure,
    ambientTemperature=ambientTemperature) "Main chamber"
    annotation (Placement(transformation(origin={0,0}, extent={{-16,-16},{16,16}}, rotation=90)));
  Valve solenoid(conductance=conductance, lag=valveLag) "Between the chambers"
    annotation (Placement(transformation(origin={56,0}, extent={{-10,-10},{10,10}})));
  Gas auxiliary(
    initialVolume=auxiliaryVolume,
    initialPressure=initialPressure,
    ambientTemperature=ambientTemperature) "Auxiliary chamber"
    annotation (Placement(transformation(origin={92,30}, extent={{-14,-14},{14,14}})));
  Components.Friction rubbing(slidingForce=friction, distance=frictionDistance) "Friction of the rubber"
    annotation (Placement(transformation(origin={-50,0}, extent={{-10,-10},{10,10}}, rotation=90)));
  Components.Viscoelastic rubber(stiffness=rubberStiffness, relaxationTime=rubberTime) "Creep of the rubber"
    annotation (Placement(transformation(origin={-90,0}, extent={{-10,-10},{10,10}}, rotation=90)));

  Units.Force force = -flange_b.f "Total force; positive pushes the flanges apart";
  Units.Pressure pressure = bellows.gas.p - Constants.atmosphere "Pressure in the bellows, gauge";
equation
  connect(flange_a, bellows.flange_a)
    annotation (Line(points={{0,-100},{0,-16}}, color={0,127,0}));
  connect(flange_b, bellows.flange_b)
    annotation (Line(points={{0,100},{0,16}}, color={0,127,0}));
  connect(flange_a, rubbing.flange_a)
    annotation (Line(points={{0,-100},{0,-70},{-50,-70},{-50,-10}}, color={0,127,0}));
  connect(flange_b, rubbing.flange_b)
    annotation (Line(points={{0,100},{0,70},{-50,70},{-50,10}}, color={0,127,0}));
  connect(flange_a, rubber.flange_a)
    annotation (Line(points={{0,-100},{0,-70},{-90,-70},{-90,-10}}, color={0,127,0}));
  connect(flange_b, rubber.flange_b)
    annotation (Line(points={{0,100},{0,70},{-90,70},{-90,10}}, color={0,127,0}));
  connect(bellows.port, solenoid.port_a)
    annotation (Line(points={{16,0},{46,0}}, color={0,128,192}));
  connect(solenoid.port_b, auxiliary.port)
    annotation (Line(points={{66,0},{92,0},{92,16}}, color={0,128,192}));
  connect(port, bellows.port)
    annotation (Line(points={{120,-30},{30,-30},{30,0},{16,0}}, color={0,128,192}));
  connect(valve, solenoid.command)
    annotation (Line(points={{130,-60},{56,-60},{56,-12}}, color={0,0,127}));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-55,0}}, color={0,127,0}),
      Line(points={{55,0},{100,0}}, color={0,127,0}),
      Rectangle(extent={{-50,-45},{2,45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=26),
      Rectangle(extent={{-2,-45},{50,45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=26),
      Rectangle(extent={{-58,-32},{-48,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{48,-32},{58,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-30,-85},{30,-58}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=12),
      Line(points={{0,-45},{0,-58}}, color={0,128,192}),
      Line(points={{0,-100},{0,-85}}, color={0,0,127}),
      Line(points={{60,-100},{60,-62},{35,-62},{35,-43}}, color={0,128,192}),
      Text(extent={{-150,50},{150,90}}, textString="%name", textColor={0,0,255})}),
    Diagram(coordinateSystem(extent={{-120,-100},{120,100}})),
    Documentation(info="<html>
<p>A bellows and an auxiliary chamber, joined by a valve that is normally open. Shutting the valve leaves only
the bellows' air to compress, which makes the spring stiffer.</p>
<p>Unlike the other components it gives its total force, so put a <code>Components.StaticLoad</code> beside it
in a car.</p>
<p>With gauge pressure P, absolute pressure p and working volume V, the stiffness for small motion is</p>
<pre>
n*p*area^2/V + P*areaSlope
</pre>
<p>where n is 1 in slow motion and 1.4 in fast. Redeclare <code>Gas</code> as <code>PolytropicChamber</code>
to fix n instead.</p>
</html>"));
end AirSpring;
