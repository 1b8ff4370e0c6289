/* ${law.description | comment | wordwrap(110, wrapstring="\n   ")}
   Exported by pycosim as C99. It allocates nothing, does no I/O, and needs only libm. Units are SI.
{% if law.unmeasured %}

   ${("A production car does not measure " ~ law.unmeasured | join(", ") ~ ". Supply estimates.") | wordwrap(110, wrapstring="\n   ")}
{% endif %}
*/

#ifndef ${NAME}_H_INCLUDED
#define ${NAME}_H_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

enum {
{% for port in law.inputs %}
    ${NAME}_IN_${port.name}, /* ${port.description | comment} [${port.unit | comment}]${", constant; by default %s" % port.rest if port.is_parameter else ""} */
{% endfor %}
    ${NAME}_INPUTS
};

enum {
{% for port in law.outputs %}
    ${NAME}_OUT_${port.name}, /* ${port.description | comment} [${port.unit | comment}] */
{% endfor %}
    ${NAME}_OUTPUTS
};

/* The caller owns the state, so each wheel can have its own.${"" if law.states else " This one is unused, but C has no empty array."} */
enum { ${NAME}_STATES = ${law.states or 1} };

{% if law.period %}
#define ${NAME}_PERIOD ${law.period} /* s */

enum { ${NAME}_OK, ${NAME}_DISABLED, ${NAME}_FAULT };

/* Call this before the first step, and to start afresh. */
void ${name}_reset(double state[${NAME}_STATES]);

/* Call this once a period, and hold the outputs until the next call.
   If enable is 0, or an input or a result is not finite, it resets the state, returns DISABLED or FAULT, and gives
   ${law.rests}. */
int ${name}_step(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS], int enable,
    double outputs[${NAME}_OUTPUTS]);
{% else %}
#define ${NAME}_LONGEST_STEP ${longest_step} /* s. At this step, the test vectors have converged. */

/* Call this with the first inputs, before the first step. */
void ${name}_reset(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS]);

/* For your own solver: the outputs, and the derivative of the state. */
void ${name}_evaluate(const double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS],
    double outputs[${NAME}_OUTPUTS], double rates[${NAME}_STATES]);

/* Give the outputs now, and then advance the state by an interval in seconds, with the inputs held.
   It takes as many equal Runge-Kutta steps of four evaluations as LONGEST_STEP demands. */
void ${name}_step(double state[${NAME}_STATES], const double inputs[${NAME}_INPUTS], double interval,
    double outputs[${NAME}_OUTPUTS]);
{% endif %}

#ifdef __cplusplus
}
#endif

#endif
