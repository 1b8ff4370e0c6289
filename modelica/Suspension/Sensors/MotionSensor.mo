within Suspension.Sensors;
model MotionSensor "Position, velocity and acceleration of a flange"
  Interfaces.Flange flange "Measured point"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput position(unit="m") "Position"
    annotation (Placement(transformation(origin={110,60}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput velocity(unit="m/s") "Velocity"
    annotation (Placement(transformation(origin={110,0}, extent={{-10,-10},{10,10}})));
  Interfaces.RealOutput acceleration(unit="m/s2") "Acceleration, without gravity"
    annotation (Placement(transformation(origin={110,-60}, extent={{-10,-10},{10,10}})));
equation
  flange.f = 0;
  position = flange.s;
  velocity = der(position);
  acceleration = der(velocity);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-100,0},{-50,0}}, color={0,127,0}),
      Line(points={{50,0},{100,0}}, color={0,0,127}),
      Line(points={{100,60},{75,60},{75,-60},{100,-60}}, color={0,0,127}),
      Ellipse(extent={{-50,-50},{50,50}}, lineColor={0,0,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Line(points={{-25,43},{-18,31}}, color={0,0,0}),
      Line(points={{0,50},{0,36}}, color={0,0,0}),
      Line(points={{25,43},{18,31}}, color={0,0,0}),
      Polygon(points={{-5,2},{12,36},{5,-2}}, lineColor={0,0,0}, fillColor={0,0,0}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,80},{150,120}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Connect it to a mass. The road has no acceleration to measure, since only its height and velocity are given.</p>
</html>"));
end MotionSensor;
