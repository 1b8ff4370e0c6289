/* The co-simulation solver of a Windows binary: Dormand and Prince's pair of orders 5 and 4, with error control.
   It stands in for CVODE. A stiff model makes it slow, but not wrong. */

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

typedef struct {
    double wanted, time; /* The size of the next step, and the time at which the last one began. */
    double values[];     /* The states at that time, and then the derivatives of each stage. */
} Memory;

static Memory *memory_of(ModelInstance *instance)
{
    return ((CVODE_SOLVER *)instance->solverInfo->solverData)->cvode_mem;
}

int cvode_solver_initial(DATA *data, threadData_t *threadData, SOLVER_INFO *info, CVODE_SOLVER *solver, int isFMI)
{
    solver->cvode_mem = calloc(1, sizeof(Memory) + (1 + STAGES) * data->modelData->nStates * sizeof(double));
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
static double attempt(ModelInstance *instance, double step)
{
    DATA *data = instance->fmuData;
    const long size = data->modelData->nStates;
    const double time = memory_of(instance)->time, *states = memory_of(instance)->values;
    double *rates = memory_of(instance)->values + size, *trial = data->localData[0]->realVars, worst = 0;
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

int integrator_restart(ModelInstance *instance, double time)
{
    return 0;
}

int integrator_advance(ModelInstance *instance, double goal, double *time)
{
    Memory *memory = memory_of(instance);
    const size_t bytes = instance->fmuData->modelData->nStates * sizeof(double);
    memory->time = *time;
    memcpy(memory->values, instance->states, bytes);
    for (;;) {
        const int is_last = memory->wanted == 0 || memory->wanted >= goal - *time;
        const double step = is_last ? goal - *time : memory->wanted, error = attempt(instance, step);
        if (error > 1 || !is_last) memory->wanted = step * fmin(5, fmax(0.2, 0.9 * pow(error, -0.2)));
        if (error <= 1) {
            memcpy(instance->states, instance->fmuData->localData[0]->realVars, bytes);
            *time = is_last ? goal : *time + step;
            return 0;
        }
        if (memory->wanted < 1e-14 * fmax(1, fabs(*time))) return -1;
    }
}

/* The states asked for are the model's own, where a shorter step from the same start leaves them. */
int integrator_recall(ModelInstance *instance, double time, double *states)
{
    return isfinite(attempt(instance, time - memory_of(instance)->time)) ? 0 : -1;
}
