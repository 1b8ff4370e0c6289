within Suspension.Interfaces;
partial block VehicleOutputs "The signals that pycosim reads from a vehicle"
  RealOutput bodyPosition(unit="m") "Body position"
    annotation (Placement(transformation(origin={250,88}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,80}, extent={{-10,-10},{10,10}})));
  RealOutput bodyVelocity(unit="m/s") "Body velocity"
    annotation (Placement(transformation(origin={250,70}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,60}, extent={{-10,-10},{10,10}})));
  RealOutput bodyAcceleration(unit="m/s2") "Body acceleration"
    annotation (Placement(transformation(origin={250,52}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,40}, extent={{-10,-10},{10,10}})));
  RealOutput wheelPosition(unit="m") "Wheel position"
    annotation (Placement(transformation(origin={250,4}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,20}, extent={{-10,-10},{10,10}})));
  RealOutput wheelVelocity(unit="m/s") "Wheel velocity"
    annotation (Placement(transformation(origin={250,-14}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,0}, extent={{-10,-10},{10,10}})));
  RealOutput wheelAcceleration(unit="m/s2") "Wheel acceleration"
    annotation (Placement(transformation(origin={250,-32}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,-20}, extent={{-10,-10},{10,10}})));
  RealOutput travel(unit="m") "Body position minus wheel position"
    annotation (Placement(transformation(origin={250,28}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,-40}, extent={{-10,-10},{10,10}})));
  RealOutput tireDeflection(unit="m") "Wheel position minus road height"
    annotation (Placement(transformation(origin={250,-54}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,-60}, extent={{-10,-10},{10,10}})));
  RealOutput tireLoad(unit="N") "Force of the road on the tire, static load included"
    annotation (Placement(transformation(origin={250,-72}, extent={{-10,-10},{10,10}}),
      iconTransformation(origin={110,-80}, extent={{-10,-10},{10,10}})));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-140},{320,120}})),
    Documentation(info="<html>
<p>Positions are measured from static equilibrium, and up is positive. pycosim needs all but
<code>wheelAcceleration</code> and <code>tireLoad</code>, and reads any further output too.</p>
</html>"));
end VehicleOutputs;
