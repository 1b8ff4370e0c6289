within Suspension.Interfaces;
partial model TwoFlanges "Part with a lower and an upper end"
  Flange flange_a "Lower end"
    annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
  Flange flange_b "Upper end"
    annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Text(extent={{-150,50},{150,90}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Any class with these two flanges can be the spring or the damper of <code>Corners.Coil</code>.</p>
</html>"));
end TwoFlanges;
