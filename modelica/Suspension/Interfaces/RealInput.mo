within Suspension.Interfaces;
connector RealInput = input Real "Signal input"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Polygon(points={{-100,100},{100,0},{-100,-100}}, lineColor={0,0,127}, fillColor={0,0,127}, fillPattern=FillPattern.Solid)}),
    Diagram(graphics={
      Polygon(points={{0,50},{100,0},{0,-50}}, lineColor={0,0,127}, fillColor={0,0,127}, fillPattern=FillPattern.Solid),
      Text(extent={{0,55},{600,115}}, textString="%name", textColor={0,0,127}, horizontalAlignment=TextAlignment.Left)}),
    Documentation(info="<html>
<p>One real input.</p>
</html>"));
