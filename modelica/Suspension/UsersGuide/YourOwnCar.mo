within Suspension.UsersGuide;
package YourOwnCar "Changing a car, or building one"
  extends Interfaces.Page;
  annotation (
    DocumentationClass=true,
    Documentation(info="<html>
<h4>Add parts</h4>
<p>Extend a class in <code>FMUs</code>. Connect a part of the suspension between <code>wheel.flange_b</code> and
<code>body.flange_a</code>, and a load such as a seat to <code>body.flange_b</code>.</p>
<h4>Replace a part</h4>
<p>A corner's <code>spring</code>, <code>damper</code> and <code>tire</code> are replaceable.</p>
<pre>
model Van
  extends Suspension.FMUs.AirCar(bodyMass=600, redeclare MyDamper damper);
end Van;
</pre>
<table border=\"1\" cellspacing=\"0\" cellpadding=\"3\">
<tr><th>Part</th><th>Its class needs what is in</th></tr>
<tr><td>Any tire</td><td>Interfaces.Contact</td></tr>
<tr><td>The spring or the damper of Corners.Coil</td><td>Interfaces.TwoFlanges</td></tr>
<tr><td>The spring of Corners.Air</td><td>Interfaces.SwitchedSpring</td></tr>
<tr><td>The damper of Corners.Air</td><td>Interfaces.AdjustableDamper</td></tr>
</table>
<p>The corner's parameters for the old part, such as <code>bumpDamping</code>, act on the new one only if you
pass them to it.</p>
<h4>Start from less</h4>
<p><code>Vehicles.Corner</code> is a quarter car with no suspension. <code>Vehicles.FourCorners</code>
is a full car whose four corners are of the class <code>Wheel</code>, which you redeclare, as
<code>Examples.Levelling</code> does. <code>Vehicles.Chassis</code> and <code>Vehicles.RollingChassis</code> are a
body with its signals and no corners, for any number of wheels.</p>
</html>"));
end YourOwnCar;
