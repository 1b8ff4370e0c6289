/* Replays a simulated trajectory, and compares the outputs with those of torch. It is not part of the ${"controller" if law.period else "spring"}.
   cc -std=c99 ${name}.c ${name}_test.c -lm && ./a.out */

#include <math.h>
#include <stdio.h>

#include "${name}.h"

enum { ROWS = ${trajectory.inputs | length} };

static const double inputs[ROWS][${NAME}_INPUTS] = ${trajectory.inputs | initializer};
static const double expected[ROWS][${NAME}_OUTPUTS] = ${trajectory.outputs | initializer};
static const double peaks[${NAME}_OUTPUTS] = ${trajectory.peaks | initializer};

int main(void)
{
    double state[${NAME}_STATES], outputs[${NAME}_OUTPUTS], worst = 0.0;

    ${name}_reset(state${"" if law.period else ", inputs[0]"});
    for (int row = 0; row < ROWS; row++) {
        ${name}_step(state, inputs[row], ${1 if law.period else trajectory.interval}, outputs);
        for (int i = 0; i < ${NAME}_OUTPUTS; i++) {
            const double error = fabs(outputs[i] - expected[row][i]) / peaks[i];
            worst = isnan(error) ? HUGE_VAL : fmax(worst, error);
        }
    }
    printf("Largest error, as a share of the peak: %g\n", worst);
    return worst > ${limit};
}
