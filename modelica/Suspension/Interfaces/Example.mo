within Suspension.Interfaces;
partial model Example "Icon of a model that simulates on its own"
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Ellipse(extent={{-100,-100},{100,100}}, lineColor={75,138,73}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Polygon(points={{-36,60},{64,0},{-36,-60}}, lineColor={75,138,73}, fillColor={75,138,73}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Extend this to mark a model as ready to simulate.</p>
</html>"));
end Example;
