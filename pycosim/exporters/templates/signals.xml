<?xml version="1.0" encoding="UTF-8"?>
<oms:SignalFilter version="1.0" xmlns:oms="https://raw.githubusercontent.com/OpenModelica/OMSimulator/master/schema/oms.xsd">
{% for part in logged %}
{% for socket in part.sockets.values() %}
  <oms:Variable name="${name}.loop.${part.name}.${socket.name}" type="${socket.type}" kind="${socket.kind}"/>
{% endfor %}
{% endfor %}
</oms:SignalFilter>
