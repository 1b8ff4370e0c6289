within Suspension.UsersGuide;
package Exporting "Making an FMU that pycosim can ride"
  extends Interfaces.Page;
  annotation (
    DocumentationClass=true,
    Documentation(info="<html>
<p>A vehicle is any FMU that has the inputs <code>force</code> and <code>road</code>, and the outputs of
<code>Interfaces.VehicleOutputs</code>. The classes in <code>FMUs</code> have them, and so has any class that
extends one. Every further output can be observed and rewarded too.</p>
<pre>
pycosim build Van --source Van.mo
pycosim verify Van --source Van.mo
pycosim ride --vehicle fmus/Van.fmu
</pre>
<p>Only a parameter with a literal value can be set on the FMU. One that is calculated from others, such as
<code>sprungWeight</code>, follows them.</p>
<p>An FMU cannot differentiate its inputs, so the road's velocity is an input of its own, which pycosim
supplies.</p>
<p>To run a spring or a damper from outside the FMU, pycosim sets <code>externalSpring</code> or
<code>externalDamper</code>, and feeds <code>springForce</code>. These are in <code>Interfaces.VehiclePorts</code>.</p>
</html>"));
end Exporting;
