within Suspension.Vehicles;
model AirCar "Nonlinear quarter car with an air spring"
  extends Corners.Air(sprungWeight=bodyMass*Constants.gravity);
  extends Interfaces.Body;
equation
  connect(bodyFlange, body.flange_a)
    annotation (Line(points={{0,70},{0,84}}, color={0,127,0}));
  annotation (
    Diagram(coordinateSystem(extent={{-180,-120},{180,120}})),
    Documentation(info="<html>
<p>The sedan's body on <code>Corners.Air</code>. It starts in equilibrium at any <code>bodyMass</code> and
<code>rideHeight</code>.</p>
</html>"));
end AirCar;
