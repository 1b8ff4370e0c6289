within Suspension.Interfaces;
connector RealOutput = output Real "Signal output"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Polygon(points={{-100,100},{100,0},{-100,-100}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid)}),
    Diagram(graphics={
      Polygon(points={{-100,50},{0,0},{-100,-50}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Text(extent={{20,-30},{600,30}}, textString="%name", textColor={0,0,127}, horizontalAlignment=TextAlignment.Left)}),
    Documentation(info="<html>
<p>One real output.</p>
</html>"));
