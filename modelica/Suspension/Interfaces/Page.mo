within Suspension.Interfaces;
partial package Page "Icon of a page of the guide"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Ellipse(extent={{-100,-100},{100,100}}, lineColor={0,0,127}, fillColor={0,0,127}, fillPattern=FillPattern.Solid),
      Ellipse(extent={{-14,42},{14,70}}, lineColor={255,255,255}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-12,-66},{12,24}}, lineColor={255,255,255}, fillColor={255,255,255}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Marks a class that holds only text.</p>
</html>"));
end Page;
