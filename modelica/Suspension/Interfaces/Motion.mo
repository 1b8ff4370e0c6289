within Suspension.Interfaces;
partial model Motion "Flange that follows a position and its velocity"
  RealInput position(unit="m") "Position of the flange"
    annotation (Placement(transformation(origin={-120,40}, extent={{-20,-20},{20,20}})));
  RealInput velocity(unit="m/s") "Derivative of the position"
    annotation (Placement(transformation(origin={-120,-40}, extent={{-20,-20},{20,20}})));
  Flange flange "Driven point"
    annotation (Placement(transformation(origin={0,100}, extent={{-10,-10},{10,10}})));
protected
  function follow "The position, whose derivative is the given velocity"
    input Real motion[2] "Position and velocity";
    input Real clock "Time, which makes a tool differentiate the call";
    output Real position "Position";
  algorithm
    position := motion[1];
    annotation (derivative(noDerivative=motion) = rate, InlineAfterIndexReduction=true);
  end follow;

  function rate "The given velocity"
    input Real motion[2] "Position and velocity";
    input Real clock "Time";
    input Real clockRate "Derivative of time";
    output Real velocity "Velocity";
  algorithm
    velocity := motion[2];
    annotation (Inline=true);
  end rate;
equation
  flange.s = follow({position, velocity}, time);
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Text(extent={{-150,-145},{150,-105}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>An FMU cannot differentiate its inputs, and a filter would change them. So the velocity is a second input,
which serves wherever a connected damper asks for the derivative of the position.</p>
</html>"));
end Motion;
