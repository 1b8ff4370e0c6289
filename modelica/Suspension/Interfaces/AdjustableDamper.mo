within Suspension.Interfaces;
partial model AdjustableDamper "Damper that takes a command"
  extends TwoFlanges;
  RealInput command "0 is softest and 1 is firmest"
    annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
  annotation (
    Documentation(info="<html>
<p>Any class with these connectors can be the damper of <code>Corners.Air</code>.</p>
</html>"));
end AdjustableDamper;
