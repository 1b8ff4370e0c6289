within Suspension.Interfaces;
connector Flange "Point that moves along one axis"
  Units.Length s "Position";
  flow Units.Force f "Force on the component, positive along s";
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid)}),
    Diagram(graphics={
      Rectangle(extent={{-40,-40},{40,40}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Connected flanges share one position, and their forces sum to zero.</p>
</html>"));
end Flange;
