within Suspension.Components;
model AntiRollBar "Torsion bar between the two wheels of an axle"
  parameter Units.RotationalStiffness stiffness(min=0) = 7000 "Moment per angle between the axle and the body";
  parameter Units.Length track = 1.4 "Distance between the wheels";
  Interfaces.Flange leftWheel "On the left wheel"
    annotation (Placement(transformation(origin={-100,-28}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange rightWheel "On the right wheel"
    annotation (Placement(transformation(origin={100,-28}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange leftBody "On the body, above the left wheel"
    annotation (Placement(transformation(origin={-40,100}, extent={{-10,-10},{10,10}})));
  Interfaces.Flange rightBody "On the body, above the right wheel"
    annotation (Placement(transformation(origin={40,100}, extent={{-10,-10},{10,10}})));
  Units.Angle twist = ((leftBody.s - leftWheel.s) - (rightBody.s - rightWheel.s))/track "Roll of the body on the axle";
equation
  leftBody.f = stiffness*twist/track;
  leftWheel.f = -leftBody.f;
  rightBody.f = -leftBody.f;
  rightWheel.f = leftBody.f;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{-40,100},{-40,30}}, color={0,127,0}),
      Line(points={{40,100},{40,30}}, color={0,127,0}),
      Line(points={{-100,-28},{-80,-28},{-64,30},{64,30},{80,-28},{100,-28}}, color={0,127,0}, thickness=1),
      Rectangle(extent={{-50,18},{-30,42}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{30,18},{50,42}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,-80},{150,-50}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Resists a difference between the travels of its two wheels, and does nothing when they move alike. It is linear
and has no mass.</p>
<pre>
twist = (left travel - right travel)/track
force at each wheel = stiffness*twist/track
</pre>
</html>"));
end AntiRollBar;
