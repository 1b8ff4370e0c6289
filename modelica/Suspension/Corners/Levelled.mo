within Suspension.Corners;
model Levelled "Air-sprung corner that keeps its ride height under any load"
  extends Air;
  Pneumatics.Leveller leveller "Height sensor and valves"
    annotation (Placement(transformation(origin={26,24}, extent={{-10,10},{10,-10}}, rotation=90)));
equation
  connect(leveller.flange_a, wheelFlange)
    annotation (Line(points={{26,14},{26,-14},{0,-14}}, color={0,127,0}));
  connect(leveller.flange_b, bodyFlange)
    annotation (Line(points={{26,34},{26,70},{0,70}}, color={0,127,0}));
  connect(leveller.port, spring.port)
    annotation (Line(points={{36,24},{56,24},{56,52},{66,52}}, color={0,128,192}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p><code>Corners.Air</code> with a <code>Pneumatics.Leveller</code>, which brings the travel back to zero within
some seconds of a change in load.</p>
</html>"));
end Levelled;
