#ifndef ${NAME}_INCLUDED
#define ${NAME}_INCLUDED

${header}
${body}
{% if law.period %}
void ${name}_modelica(const double *before, const double *inputs, int enable, int reset, double *results)
{
    double *state = results + ${NAME}_OUTPUTS;

    for (int i = 0; i < ${NAME}_STATES; i++) state[i] = reset ? 0.0 : before[${NAME}_OUTPUTS + i];
    state[${NAME}_STATES] = ${name}_step(state, inputs, enable, results) == ${NAME}_FAULT;
}
{% else %}
void ${name}_modelica(const double *state, const double *inputs, int is_first, double *results)
{
    if (is_first) {
        for (int i = 0; i < ${NAME}_OUTPUTS; i++) results[i] = 0.0;
        ${name}_reset(results + ${NAME}_OUTPUTS, inputs);
        return;
    }
    ${name}_evaluate(state, inputs, results, results + ${NAME}_OUTPUTS);
}
{% endif %}

#endif
