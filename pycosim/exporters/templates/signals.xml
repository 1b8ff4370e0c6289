<?xml version="1.0" encoding="UTF-8"?>
<oms:SignalFilter version="1.0" xmlns:oms="https://raw.githubusercontent.com/OpenModelica/OMSimulator/master/schema/oms.xsd">
{% for kind, ports in (("input", car.inputs), ("output", car.outputs)) %}
{% for port in ports %}
  <oms:Variable name="${name}.loop.car.${port}" type="${car.kinds[port]}" kind="${kind}"/>
{% endfor %}
{% endfor %}
</oms:SignalFilter>
