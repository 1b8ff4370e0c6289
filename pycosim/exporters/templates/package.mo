{% macro port(kind, port, x, y, size=10, modifiers="") %}
    ${kind} ${port.name}(unit=${port.unit | quoted}${modifiers}) ${port.description | quoted}
      annotation (Placement(transformation(origin={${x},${y}}, extent={{-${size},-${size}},{${size},${size}}})));
{%- endmacro %}
{% macro connector(name, causality, type, color) %}
  connector ${name} = ${causality} ${type} "Signal ${causality}"
    annotation (Icon(graphics={
      Polygon(points={{-100,100},{100,0},{-100,-100}}, lineColor=${color}, fillColor=${color if causality == "input" else "{255,255,255}"}, fillPattern=FillPattern.Solid)}));
{%- endmacro %}
{% macro labels(ports, left, right, side) %}
{% for item, y, size in spread(ports) %}
        Text(extent={{${left},${y - size}},{${right},${y + size}}}, textString="${item.name}", textColor={0,0,127}, horizontalAlignment=TextAlignment.${side}),
{% endfor %}
{%- endmacro %}
{% macro network(x, y, color) %}
{% for a, b in [((-24, 12), (0, 22)), ((-24, 12), (0, 0)), ((-24, -12), (0, 0)), ((-24, -12), (0, -22)), ((0, 22), (24, 0)), ((0, 0), (24, 0)), ((0, -22), (24, 0))] %}
        Line(points={{${x + a[0]},${y + a[1]}},{${x + b[0]},${y + b[1]}}}, color=${color}),
{% endfor %}
{% for a, b in [(-24, 12), (-24, -12), (0, 22), (0, 0), (0, -22), (24, 0)] %}
        Ellipse(extent={{${x + a - 5},${y + b - 5}},{${x + a + 5},${y + b + 5}}}, lineColor=${color}, fillColor=${color}, fillPattern=FillPattern.Solid),
{% endfor %}
{%- endmacro %}
{% macro bellows(x) %}
        Rectangle(extent={{${x - 50},-45},{${x + 50},45}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=26),
${network(x, 0, "{0,128,192}")}
{%- endmacro %}
{% macro documentation() %}
      Documentation(info=${("<html>\n<p>" ~ law.description | e ~ "</p>\n" ~ caller() ~ "</html>") | quoted})
{%- endmacro %}
{% set inputs, outputs, states = law.inputs | length, law.outputs | length, law.states or 1 %}
{% set is_inflatable = "initialPressure" in parameters | map(attribute="name") %}
within;
package ${name} ${law.description | quoted}
{% if law.period %}
  block Controller "Samples its inputs every ${law.period} s, and holds its outputs"
    final parameter Real period(unit="s") = ${law.period} "Time between samples, for which it was made";
    parameter Boolean useSwitches = false "Whether it has the inputs enable and reset"
      annotation (Evaluate=true, choices(checkBox=true));
{% for item, y, size in spread(law.inputs) %}
${port("RealInput", item, -100 - size, y, size, ", start=" ~ item.rest)}
{% endfor %}
    BooleanInput enable(start=true) if useSwitches "While false, the outputs rest and the memory is cleared"
      annotation (Placement(transformation(origin={-30,-110}, extent={{-10,-10},{10,10}}, rotation=90)));
    BooleanInput reset(start=false) if useSwitches "While true, the memory is cleared before each sample"
      annotation (Placement(transformation(origin={10,-110}, extent={{-10,-10},{10,10}}, rotation=90)));
{% for item, y, size in spread(law.outputs) %}
${port("RealOutput", item, 110, y)}
{% endfor %}
    BooleanOutput fault "An input or a result was not finite, so the outputs rest"
      annotation (Placement(transformation(origin={60,-110}, extent={{-10,-10},{10,10}}, rotation=270)));
  protected
    block Switches "Stands in for inputs that may be absent"
      BooleanInput enable;
      BooleanInput reset;
    end Switches;
    Switches switches;
    discrete Real results[${outputs + states + 1}](start=cat(1, {${law.outputs | map(attribute="rest") | join(", ")}}, zeros(${states + 1})), each fixed=true)
      "The outputs, the state, and 1 for a fault";
  equation
    connect(enable, switches.enable);
    connect(reset, switches.reset);
    if not useSwitches then
      switches.enable = true;
      switches.reset = false;
    end if;
    // Just after each instant, so that a co-simulation master has set the inputs for it, whichever way its time rounds.
    when sample(${lateness}*period, period) then
      results = evaluate(pre(results), {${law.inputs | map(attribute="name") | join(", ")}}, switches.enable, switches.reset);
    end when;
    // The inputs are read before the outputs change, so an acceleration that follows the force makes no loop.
{% for item in law.outputs %}
    ${item.name} = pre(results[${loop.index}]);
{% endfor %}
    fault = pre(results[${outputs + states + 1}]) > 0.5;
    annotation (
      defaultComponentName="controller",
      Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
        Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
        Line(points={{34,76},{46,76},{46,92},{58,92},{58,84},{70,84},{70,70},{82,70},{82,80},{94,80}}, color={0,0,127}),
${labels(law.inputs, -96, 20, "Left")}${labels(law.outputs, 24, 96, "Right")}        Text(extent={{24,-92},{96,-74}}, textString="${"%g" | format(law.period * 1000)} ms", textColor={96,96,96}, horizontalAlignment=TextAlignment.Right),
        Text(extent={{-150,105},{150,145}}, textString="%name", textColor={0,0,255})}),
{% call documentation() %}
<p>Connect each port to the vehicle's port of the same name. Units are SI, and up is positive. Until the first sample,
while it is disabled, and after a value that is not finite, it gives
${law.rests}.</p>
{% if law.unmeasured %}
<p>A production car does not measure ${law.unmeasured | join(", ")}.</p>
{% endif %}
{% endcall %});
  end Controller;

  block ${name}Fmu ${law.description | quoted}
    extends Controller(final useSwitches=true);
  protected
    Real elapsed(unit="s", start=0, fixed=true) "PyFMI crashes on an FMU that has no continuous state";
  equation
    der(elapsed) = 1;
    annotation (experiment(StopTime=10, Interval=${law.period}));
  end ${name}Fmu;
{% else %}
  model Spring "A spring learned from rig data"
    parameter Real staticLoad(unit="N", min=0) = 0 "If above 0, it is ${"inflated" if is_inflatable else "preloaded"} to carry this load at the start";
{% for item in parameters %}
    parameter Real ${item.name}(unit=${item.unit | quoted}) = ${item.rest} ${item.description | quoted};
{% endfor %}
    Flange flange_a "Lower end"
      annotation (Placement(transformation(origin={-100,0}, extent={{-10,-10},{10,10}})));
    Flange flange_b "Upper end"
      annotation (Placement(transformation(origin={100,0}, extent={{-10,-10},{10,10}})));
{% set command = law.inputs[2] %}
    RealInput ${command.name}(unit="1", min=0, max=1, start=1) ${command.description | quoted}
      annotation (Placement(transformation(origin={0,-120}, extent={{-20,-20},{20,20}}, rotation=90)));
{% for item in law.outputs %}
    Real ${item.name}(unit=${item.unit | quoted}) = signals.${item.name}${"" if is_inflatable or not loop.first else " + preload"} ${item.description | quoted};
{% endfor %}
  protected
{% if is_inflatable %}
    parameter Real startPressure(unit="Pa", start=initialPressure, fixed=false, nominal=1e5) "The one that it uses";
    ${name}Fmu signals(initialPressure=startPressure, height=height) "The same spring, with signal ports";
{% else %}
    parameter Real preload(unit="N", fixed=false) "What the load exceeds that of the rig logs by";
    ${name}Fmu signals(height=height) "The same spring, with signal ports";
{% endif %}
  initial equation
    // An if-equation would make a tool fix staticLoad at compile time, and with it the masses of the car.
    0 = if staticLoad > 0 then force/staticLoad - 1 else ${"startPressure/initialPressure - 1" if is_inflatable else "preload"};
  equation
    signals.compression = flange_a.s - flange_b.s;
    signals.compressionVelocity = der(signals.compression);
    signals.${command.name} = ${command.name};
    flange_a.f = force;
    flange_b.f = -force;
    annotation (
      defaultComponentName="spring",
      Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
        Line(points={{-100,0},{100,0}}, color={0,127,0}),
        Line(points={{0,-100},{0,-45}}, color={0,0,127}),
${bellows(0)}        Rectangle(extent={{-58,-32},{-48,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
        Rectangle(extent={{48,-32},{58,32}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid),
        Text(extent={{-150,50},{150,90}}, textString="%name", textColor={0,0,255})}),
{% call documentation() %}
<p>It takes the place of <code>Suspension.Pneumatics.AirSpring</code>, and connects to the flanges of the Modelica
Standard Library too. It gives its total force, which pushes the flanges apart, and its compression is zero where they
meet. In a car, set <code>staticLoad</code> to the weight on the spring, and it starts in equilibrium.</p>
<p>Trust it within the range of the data that it was fitted to. The variable <code>outside</code> tells when it
leaves that range.</p>
{% endcall %});
  end Spring;

  block ${name}Fmu ${law.description | quoted}
{% for item in parameters %}
    parameter Real ${item.name}(unit=${item.unit | quoted}) = ${item.rest} ${item.description | quoted};
{% endfor %}
{% for item, y, size in spread(law.inputs | reject("in", parameters) | list) %}
${port("RealInput", item, -110, y, 10, ", start=" ~ item.rest)}
{% endfor %}
{% for item, y, size in spread(law.outputs) %}
${port("RealOutput", item, 110, y)}
{% endfor %}
{% if law.states %}
    Real state[${states}](nominal={${law.nominals | join(", ")}}) "What it remembers of its motion";
{% endif %}
  protected
    Real results[${outputs + states}] "The outputs, and the derivative of the state";
{% if law.states %}
  initial equation
    state = firstState({${law.inputs | map(attribute="name") | join(", ")}});
{% endif %}
  equation
    results = evaluate(${"state" if law.states else "{0}"}, {${law.inputs | map(attribute="name") | join(", ")}}, false);
{% for item in law.outputs %}
    ${item.name} = results[${loop.index}];
{% endfor %}
{% if law.states %}
    der(state) = results[${outputs + 1}:${outputs + states}];
{% endif %}
    annotation (
      experiment(StopTime=10, Interval=0.01, Tolerance=1e-7),
      Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
        Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,0,127}, fillColor={255,255,255}, fillPattern=FillPattern.Solid),
${bellows(0)}        Text(extent={{-150,105},{150,145}}, textString="%name", textColor={0,0,255})}),
{% call documentation() %}
<p>The spring with signal ports. The caller must keep <code>compressionVelocity</code> the derivative of
<code>compression</code>.</p>
{% endcall %});
  end ${name}Fmu;

  connector Flange "Point that moves along one axis"
    Real s(final quantity="Length", final unit="m") "Position";
    flow Real f(final quantity="Force", final unit="N") "Force on the component, positive along s";
    annotation (Icon(graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={0,127,0}, fillColor={0,127,0}, fillPattern=FillPattern.Solid)}));
  end Flange;
{% endif %}

${connector("RealInput", "input", "Real", "{0,0,127}")}
${connector("RealOutput", "output", "Real", "{0,0,127}")}
{% if law.period %}
${connector("BooleanInput", "input", "Boolean", "{255,0,255}")}
${connector("BooleanOutput", "output", "Boolean", "{255,0,255}")}

  function evaluate "One sample, in C"
    input Real before[${outputs + states + 1}] "The results of the last sample";
    input Real inputs[${inputs}];
    input Boolean enable;
    input Boolean reset;
    output Real results[${outputs + states + 1}];
  external "C" ${prefix}_modelica(before, inputs, enable, reset, results)
{% else %}

  function firstState "The state at rest"
    input Real inputs[${inputs}];
    output Real state[${states}];
  protected
    Real results[${outputs + states}] = evaluate(zeros(${states}), inputs, true);
  algorithm
    state := results[${outputs + 1}:${outputs + states}];
  end firstState;

  function evaluate "The outputs and the derivative of the state, in C"
    input Real state[${states}];
    input Real inputs[${inputs}];
    input Boolean isFirst "Whether to give the first state instead";
    output Real results[${outputs + states}];
  external "C" ${prefix}_modelica(state, inputs, isFirst, results)
{% endif %}
    annotation (Include=${code | quoted});
  end evaluate;
  annotation (
    Icon(graphics={
      Rectangle(extent={{-100,-100},{100,100}}, lineColor={128,128,128}, fillColor={248,248,248}, fillPattern=FillPattern.Solid, radius=25),
      Line(points={{-70,-40},{-35,-40},{-35,50},{0,50},{0,10},{35,10},{35,-20},{70,-20}}, color={0,0,127})}),
{% call documentation() %}
<p>Exported by pycosim. Drag <code>${"Controller" if law.period else "Spring"}</code> into your model. This file holds
its own C code, and needs no library.</p>
{% endcall %});
end ${name};
