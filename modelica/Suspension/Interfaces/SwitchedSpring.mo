within Suspension.Interfaces;
partial model SwitchedSpring "Spring that has a valve, and gives its total force"
  extends TwoFlanges;
  RealInput valve "1 opens the valve and 0 shuts it"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  annotation (
    Documentation(info="<html>
<p>Any class with these connectors can be the spring of <code>Corners.Air</code>. To start in equilibrium it
must push with <code>sprungWeight/motionRatio</code> at rest.</p>
</html>"));
end SwitchedSpring;
