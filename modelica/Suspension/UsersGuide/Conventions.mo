within Suspension.UsersGuide;
package Conventions "Units, signs and the static load"
  extends Interfaces.Page;
  annotation (
    DocumentationClass=true,
    Documentation(info="<html>
<p>Units are SI and up is positive. A part's <code>flange_a</code> is its lower end and <code>flange_b</code> its
upper end. Its <code>extension</code> is positive when it lengthens, and its <code>tension</code> when it pulls.
An actuator's force is positive when it pushes its ends apart.</p>
<p>A whole car's axes follow ISO 8855: x points forward, y to the left and z up. So positive pitch lowers the nose,
and positive roll lifts the left side. Corners count from the front, left before right.</p>
<p>Positions are measured from static equilibrium, and forces are those beyond the static load. So masses feel no
gravity, and a rewired car still starts at rest.</p>
<p>Two parts need the static load all the same. A tire leaves the road when it has lost that load, and an air
spring's pressure must carry it. Both take it from the corner's <code>sprungWeight</code>, so add to that
whenever you add a mass to the body.</p>
<p>A pressure is gauge or absolute as its description says. The ports of the FMUs are gauge.</p>
<p>The library needs no other. Its flanges and signal ports connect to those of the Modelica Standard
Library.</p>
</html>"));
end Conventions;
