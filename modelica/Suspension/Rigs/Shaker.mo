within Suspension.Rigs;
model Shaker "Ram that compresses a specimen from below"
  extends Interfaces.Motion;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,0,0}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-70,-90},{70,10}}, lineColor={0,0,0}, fillColor={215,215,215}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-15,10},{15,70}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid),
      Rectangle(extent={{-60,70},{60,85}}, lineColor={0,127,0}, fillColor={160,215,160}, fillPattern=FillPattern.Solid)}),
    Documentation(info="<html>
<p>Moves its flange up by <code>position</code>, however large the force. Fix the specimen's upper flange.</p>
</html>"));
end Shaker;
