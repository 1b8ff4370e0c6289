/* The co-simulation solver of a Windows binary: Dormand and Prince's pair of orders 5 and 4, with error control.
   It has the names by which OpenModelica's runtime calls CVODE. A stiff model makes it slow, but not wrong. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fmu2_model_interface.h"
#include "../simulation/arrayIndex.h"
#include "../simulation/solver/cvode_solver.h"

#define STAGES 7
#define TOLERANCE 1e-7

static const double NODES[STAGES] = {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
static const double WEIGHTS[STAGES][STAGES - 1] = {
    {0},
    {1. / 5},
    {3. / 40, 9. / 40},
    {44. / 45, -56. / 15, 32. / 9},
    {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
    {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
    {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}};
static const double ERRORS[STAGES] = {71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40};

/* The solver's memory holds the next step size, and then the derivatives of each stage. */
int cvode_solver_initial(DATA *data, threadData_t *threadData, SOLVER_INFO *info, CVODE_SOLVER *solver, int isFMI)
{
    solver->cvode_mem = calloc(1 + STAGES * data->modelData->nStates, sizeof(double));
    return solver->cvode_mem ? 0 : -1;
}

int cvode_solver_deinitial(CVODE_SOLVER *solver)
{
    free(solver->cvode_mem);
    free(solver);
    return 0;
}

/* A trial state may fail one of the model's assertions, and that only calls for a shorter step. */
static int evaluate(DATA *data, threadData_t *threadData)
{
    volatile int solved = 0;
    const int stage = threadData->currentErrorStage;
    threadData->currentErrorStage = ERROR_INTEGRATOR;
    MMC_TRY_INTERNAL(simulationJumpBuffer)
    data->callback->functionODE(data, threadData);
    solved = 1;
    MMC_CATCH_INTERNAL(simulationJumpBuffer)
    threadData->currentErrorStage = stage;
    return solved;
}

/* Leave the result as the model's states, and give the largest error as a multiple of what is allowed. */
static double attempt(ModelInstance *instance, double time, double step, const double *states, double *rates)
{
    DATA *data = instance->fmuData;
    const long size = data->modelData->nStates;
    double *trial = data->localData[0]->realVars, worst = 0;
    for (int stage = 0; stage < STAGES; stage++) {
        for (long i = 0; i < size; i++) {
            trial[i] = states[i];
            for (int k = 0; k < stage; k++) trial[i] += step * WEIGHTS[stage][k] * rates[k * size + i];
        }
        data->localData[0]->timeValue = time + NODES[stage] * step;
        if (!evaluate(data, instance->threadData)) return INFINITY;
        memcpy(rates + stage * size, trial + size, size * sizeof(double));
    }
    for (long i = 0; i < size; i++) {
        const double nominal = getNominalFromScalarIdx(data->simulationInfo, data->modelData, VAR_KIND_STATE, i);
        double error = 0;
        for (int k = 0; k < STAGES; k++) error += step * ERRORS[k] * rates[k * size + i];
        if (!isfinite(error)) return INFINITY;
        worst = fmax(worst, fabs(error) / (TOLERANCE * (fabs(nominal) + fabs(states[i]))));
    }
    return worst;
}

int cvode_solver_fmi_step(ModelInstance *instance, double end, double *states)
{
    SIMULATION_DATA *now = instance->fmuData->localData[0];
    double *wanted = ((CVODE_SOLVER *)instance->solverInfo->solverData)->cvode_mem;
    double time = now->timeValue;
    while (time < end) {
        const int is_last = *wanted == 0 || *wanted >= end - time;
        const double step = is_last ? end - time : *wanted;
        const double error = attempt(instance, time, step, states, wanted + 1);
        if (error <= 1) {
            memcpy(states, now->realVars, instance->fmuData->modelData->nStates * sizeof(double));
            time = is_last ? end : time + step;
        }
        if (error > 1 || !is_last) *wanted = step * fmin(5, fmax(0.2, 0.9 * pow(error, -0.2)));
        if (error > 1 && *wanted < 1e-14 * fmax(1, fabs(time))) return -1;
    }
    return 0;
}
