#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error Compile without fast math, which removes the checks for NaN.
#endif

{% for table, array in tables.items() %}
static const ${"int" if array.dtype.kind == "i" else "double"} ${table}[${array.shape | join("][")}] = ${array | initializer};
{% endfor %}

/* From the inputs and the state to the outputs${" and the next state" if law.period else ", the derivative of the state, and the first state"}. */
static void ${name}_graph(const double *state, const double *inputs, double *${result})
{
    double input[${law.inputs | length + law.states}];
{% for value, width in locals.items() %}
    double ${value}[${width}];
{% endfor %}

    for (int i = 0; i < ${NAME}_INPUTS; i++) input[i] = inputs[i];
{% if law.states %}
    for (int i = 0; i < ${NAME}_STATES; i++) input[${NAME}_INPUTS + i] = state[i];
{% else %}
    (void)state;
{% endif %}
{% for step in steps %}
    ${step}
{% endfor %}
}

{% if law.period %}
void ${name}_reset(double state[${NAME}_STATES])
{
    for (int i = 0; i < ${NAME}_STATES; i++) state[i] = 0.0;
}

static int ${name}_is_finite(const double *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (!isfinite(values[i])) return 0;
    }
    return 1;
}

int ${name}_step(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS], int enable,
    double outputs[${NAME}_OUTPUTS])
{
    static const double rest[${NAME}_OUTPUTS] = ${rests | initializer};
    double results[${NAME}_OUTPUTS + ${NAME}_STATES] = {0.0};

    if (enable && ${name}_is_finite(inputs, ${NAME}_INPUTS)) {
        ${name}_graph(state, inputs, results);
        if (${name}_is_finite(results, ${NAME}_OUTPUTS + ${NAME}_STATES)) {
            for (int i = 0; i < ${NAME}_OUTPUTS; i++) outputs[i] = results[i];
            for (int i = 0; i < ${NAME}_STATES; i++) state[i] = results[${NAME}_OUTPUTS + i];
            return ${NAME}_OK;
        }
    }
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) outputs[i] = rest[i];
    ${name}_reset(state);
    return enable ? ${NAME}_FAULT : ${NAME}_DISABLED;
}
{% else %}
void ${name}_reset(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS])
{
    const double zeros[${NAME}_STATES] = {0.0};
    double results[${NAME}_OUTPUTS + 2 * ${NAME}_STATES] = {0.0};

    ${name}_graph(zeros, inputs, results);
    for (int i = 0; i < ${NAME}_STATES; i++) state[i] = results[${NAME}_OUTPUTS + ${NAME}_STATES + i];
}

void ${name}_evaluate(const double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS],
    double outputs[${NAME}_OUTPUTS], double rates[${NAME}_STATES])
{
    double results[${NAME}_OUTPUTS + 2 * ${NAME}_STATES] = {0.0};

    ${name}_graph(state, inputs, results);
    for (int i = 0; i < ${NAME}_OUTPUTS; i++) outputs[i] = results[i];
    for (int i = 0; i < ${NAME}_STATES; i++) rates[i] = results[${NAME}_OUTPUTS + i];
}

void ${name}_step(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS], double interval,
    double outputs[${NAME}_OUTPUTS])
{
    static const double shares[4] = {1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0};
    const int steps = (int)ceil(interval / ${NAME}_LONGEST_STEP - 1e-4);
    double rates[${NAME}_STATES], start[${NAME}_STATES], trial[${NAME}_STATES], unused[${NAME}_OUTPUTS];

    ${name}_evaluate(state, inputs, outputs, rates);
    for (int step = 0; step < steps; step++) {
        const double h = interval / (double)steps;
        for (int i = 0; i < ${NAME}_STATES; i++) start[i] = trial[i] = state[i];
        for (int stage = 0; stage < 4; stage++) {
            if (step > 0 || stage > 0) ${name}_evaluate(trial, inputs, unused, rates);
            for (int i = 0; i < ${NAME}_STATES; i++) {
                state[i] += h * shares[stage] * rates[i];
                trial[i] = start[i] + (stage < 2 ? h / 2.0 : h) * rates[i];
            }
        }
    }
}
{% endif %}
