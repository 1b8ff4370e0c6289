within Suspension.Vehicles;
partial model Corner "Quarter car that still lacks its suspension"
  extends Corners.Bare(sprungWeight=bodyMass*Constants.gravity);
  extends Interfaces.Body;
equation
  connect(bodyFlange, body.flange_a)
    annotation (Line(points={{0,70},{0,84}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>To draw a suspension of your own, extend this and connect the parts between <code>wheel.flange_b</code> and
<code>body.flange_a</code>.</p>
</html>"));
end Corner;
