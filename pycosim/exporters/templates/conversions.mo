model ${name} "The factors, offsets and changes of type on a system's connections"
{% for socket in part.sockets.values() %}
  ${socket.kind} ${socket.type} ${socket.name};
{% endfor %}
equation
{% for input, output, factor, offset in part.conversions %}
{% set given = "(if " ~ input ~ " then 1 else 0)" if part.sockets[input].type == "Boolean" else input %}
{% set value = "(" ~ factor ~ ")*" ~ given ~ " + (" ~ offset ~ ")" %}
  ${output} = ${{"Real": value, "Integer": "integer(" ~ value ~ " + 0.5)", "Boolean": "abs(" ~ value ~ ") > 0.5"}[part.sockets[output].type]};
{% endfor %}
end ${name};
