within Suspension.Interfaces;
partial block Source "Signal of time, with its rate of change"
  RealOutput y "Value"
    annotation (Placement(transformation(origin={110,40}, extent={{-10,-10},{10,10}})));
  RealOutput rate "Derivative of the value"
    annotation (Placement(transformation(origin={110,-40}, extent={{-10,-10},{10,10}})));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Text(extent={{-150,105},{150,145}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Connect <code>y</code> and <code>rate</code> to the two inputs of a road or a shaker.</p>
</html>"));
end Source;
