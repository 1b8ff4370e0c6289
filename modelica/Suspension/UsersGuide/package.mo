within Suspension;
package UsersGuide "How to use the library"
  extends Interfaces.Page;
  annotation (
    DocumentationClass=true,
    Documentation(info="<html>
<p>Open a model in <code>Examples</code>, simulate it, and plot what its page names. Then read
<a href=\"modelica://Suspension.UsersGuide.Conventions\">Conventions</a>,
<a href=\"modelica://Suspension.UsersGuide.YourOwnCar\">YourOwnCar</a> and
<a href=\"modelica://Suspension.UsersGuide.Exporting\">Exporting</a>.</p>
<table border=\"1\" cellspacing=\"0\" cellpadding=\"3\">
<tr><th>Package</th><th>What it holds</th></tr>
<tr><td>Vehicles</td><td>Quarter cars, each a body on a corner</td></tr>
<tr><td>Corners</td><td>A wheel with its tire and suspension, to hang on a body</td></tr>
<tr><td>Components, Pneumatics</td><td>The parts that corners are made of</td></tr>
<tr><td>Sensors</td><td>Motion and force as signals</td></tr>
<tr><td>Rigs</td><td>Test signals and a rig for springs</td></tr>
<tr><td>FMUs</td><td>The cars and the air spring, with the ports that pycosim expects</td></tr>
<tr><td>Validation</td><td>Models that assert an answer known from theory</td></tr>
</table>
</html>"));
end UsersGuide;
