within Suspension.Components;
model Fixed "Point that does not move"
  Interfaces.Flange flange "Held point"
    annotation (Placement(transformation(origin={0,0}, extent={{-10,-10},{10,10}})));
equation
  flange.s = 0;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Line(points={{0,0},{0,-40}}, color={0,127,0}),
      Line(points={{-80,-40},{80,-40}}, color={0,127,0}),
      Line(points={{-50,-40},{-80,-70}}, color={0,127,0}),
      Line(points={{-10,-40},{-40,-70}}, color={0,127,0}),
      Line(points={{30,-40},{0,-70}}, color={0,127,0}),
      Line(points={{70,-40},{40,-70}}, color={0,127,0}),
      Text(extent={{-150,-120},{150,-80}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Holds its flange at zero against any force.</p>
</html>"));
end Fixed;
