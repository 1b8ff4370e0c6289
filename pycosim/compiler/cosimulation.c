/* pycosim's fmi2DoStep. It stops at each event within a communication step, and follows inputs that have a slope. */

#define MOST_STEPS 1000000 /* Of the integrator, in one communication step. */
#define MOST_LOOKS 64      /* For events within steps of the integrator, in one communication step. */
#define CHATTERING 100     /* Events in a row, with next to no time between them. */

enum { NO_CHANGE, CHATTER, NEW_RELATION, NEW_INDICATOR };

typedef struct {
    struct OpenModelicaGeneratedFunctionCallbacks callbacks; /* First, so that a callback can find the rest. */
    int (*derivatives)(DATA *, threadData_t *);
    ModelInstance *instance;
    double start, reached; /* Of the communication step, and of the integrator. */
    int is_still, is_chattering, ramps;
    struct { fmi2ValueReference reference; double value, slope; } ramp[NUMBER_OF_REAL_INPUTS + 1];
    int count; /* Of the switches: the event indicators, and then the relations that those are made of. */
    modelica_boolean *switches, *switches_before, *flips;
} CommunicationStep;

/* An integrator keeps its states in the instance. It takes one step at a time, and can look back into that step. */
#if !defined(WITH_SUNDIALS)
#define integrator_restart(instance, time) -1
#define integrator_advance(instance, goal, time) -1
#define integrator_recall(instance, time, states) -1
#elif defined(OWN_INTEGRATOR)
int integrator_restart(ModelInstance *instance, double time);
int integrator_advance(ModelInstance *instance, double goal, double *time);
int integrator_recall(ModelInstance *instance, double time, double *states);
#else
static int integrator_restart(ModelInstance *instance, double time)
{
    CVODE_SOLVER *solver = instance->solverInfo->solverData;
    const double own = instance->fmuData->simulationInfo->tolerance, asked = instance->tolerance;
    if (!solver->isInitialized && instance->toleranceDefined && asked > 0 && asked < own) {
        N_VScale(asked / own, solver->absoluteTolerance, solver->absoluteTolerance);
        CVodeSVtolerances(solver->cvode_mem, asked, solver->absoluteTolerance);
    }
    solver->isInitialized = 1;
    N_VSetArrayPointer(instance->states, solver->y);
    return CVodeReInit(solver->cvode_mem, time, solver->y);
}

static int integrator_advance(ModelInstance *instance, double goal, double *time)
{
    CVODE_SOLVER *solver = instance->solverInfo->solverData;
    N_VSetArrayPointer(instance->states, solver->y);
    return CVodeSetStopTime(solver->cvode_mem, goal) < 0 ? -1 : CVode(solver->cvode_mem, goal, solver->y, time, CV_ONE_STEP);
}

static int integrator_recall(ModelInstance *instance, double time, double *states)
{
    CVODE_SOLVER *solver = instance->solverInfo->solverData;
    N_VSetArrayPointer(states, solver->y);
    return CVodeGetDky(solver->cvode_mem, time, 0, solver->y);
}
#endif

static double time_resolution(double time)
{
    return 1e-11 + 1e-13 * fabs(time);
}

static void follow_ramps(CommunicationStep *step)
{
    const double elapsed = step->instance->fmuData->localData[0]->timeValue - step->start;
    for (int k = 0; k < step->ramps; k++)
        setReal(step->instance, step->ramp[k].reference, step->ramp[k].value + step->ramp[k].slope * elapsed);
}

static int derivatives_on_ramps(DATA *data, threadData_t *threadData)
{
    CommunicationStep *step = (CommunicationStep *)data->callback;
    follow_ramps(step);
    return step->derivatives(data, threadData);
}

static void find_ramps(CommunicationStep *step)
{
    ModelInstance *instance = step->instance;
    int any = 0;
    for (int k = 0; k < NUMBER_OF_REAL_INPUTS; k++) any |= instance->input_real_derivative[k] != 0;
    for (int reference = 0; any && reference < NUMBER_OF_REALS; reference++) {
        const int input = (int)mapInputReference2InputNumber(reference);
        if (input >= 0 && instance->input_real_derivative[input] != 0) {
            step->ramp[step->ramps].reference = reference;
            step->ramp[step->ramps].value = getReal(instance, reference);
            step->ramp[step->ramps++].slope = instance->input_real_derivative[input];
        }
    }
    if (any) {
        memcpy(&step->callbacks, instance->fmuData->callback, sizeof step->callbacks);
        step->derivatives = step->callbacks.functionODE;
        step->callbacks.functionODE = derivatives_on_ramps;
        instance->fmuData->callback = &step->callbacks;
    }
}

/* Put the model at a time within the integrator's last step. */
static void place_model(CommunicationStep *step, double time)
{
    ModelInstance *instance = step->instance;
    SIMULATION_DATA *now = instance->fmuData->localData[0];
    for (int i = 0; i < NUMBER_OF_STATES; i++) now->realVars[i] = instance->states[i];
    if (time < step->reached && !step->is_still) {
        if (instance->solverInfo->solverMethod != S_EULER) (void)integrator_recall(instance, time, now->realVars);
        else for (int i = 0; i < NUMBER_OF_STATES; i++) now->realVars[i] -= (step->reached - time) * instance->states_der[i];
    }
    now->timeValue = time;
    follow_ramps(step);
    instance->_need_update = 1;
}

/* Say how they have changed. A failure may be due to an event that was passed over. */
static int read_switches(CommunicationStep *step)
{
    DATA *data = step->instance->fmuData;
    threadData_t *threadData = step->instance->threadData;
    modelica_boolean *const own = data->simulationInfo->relations;
    jmp_buf *const outer = threadData->mmc_jumper;
    volatile int change = NEW_INDICATOR;
    MMC_TRY_INTERNAL(simulationJumpBuffer)
    threadData->mmc_jumper = threadData->simulationJumpBuffer;
    data->callback->function_ZeroCrossingsEquations(data, threadData);
    data->callback->function_ZeroCrossings(data, threadData, step->instance->event_indicators);
    data->simulationInfo->relations = step->switches + NUMBER_OF_EVENT_INDICATORS;
    data->callback->function_updateRelations(data, threadData, 1);
    for (int k = 0; k < NUMBER_OF_EVENT_INDICATORS; k++) step->switches[k] = step->instance->event_indicators[k] > 0;
    change = NO_CHANGE;
    for (int k = 0; k < step->count; k++) {
        const int kind = step->flips[k] == CHATTERING ? CHATTER : k < NUMBER_OF_EVENT_INDICATORS ? NEW_INDICATOR : NEW_RELATION;
        if (step->switches[k] != step->switches_before[k] && kind > change) change = kind;
    }
    MMC_CATCH_INTERNAL(simulationJumpBuffer)
    threadData->mmc_jumper = outer;
    data->simulationInfo->relations = own;
    return change;
}

static void remember_switches(CommunicationStep *step)
{
    memcpy(step->switches_before, step->switches, step->count * sizeof *step->switches);
}

/* Count the events in a row that each switch has caused. One that chatters is no longer located. */
static void count_flips(CommunicationStep *step, int is_rapid)
{
    for (int k = 0; k < step->count; k++) {
        if (step->flips[k] < CHATTERING)
            step->flips[k] = is_rapid ? step->flips[k] + (step->switches[k] != step->switches_before[k]) : 0;
        step->is_chattering |= step->flips[k] == CHATTERING;
    }
}

static int change_at(CommunicationStep *step, double time)
{
    place_model(step, time);
    return read_switches(step);
}

/* Move the time to just past the first event of the integrator's step, or else to its end, and say which.
   An indicator such as "time > a and time < b" can come and go between two looks, but each of its relations stays. */
static int find_event(CommunicationStep *step, double *time, double spacing)
{
    while (NUMBER_OF_EVENT_INDICATORS > 0 && *time < step->reached) {
        double before = *time, after = fmin(step->reached, *time + spacing);
        int change = change_at(step, after);
        if (change > CHATTER) {
            while (after - before > time_resolution(after)) {
                const double middle = (before + after) / 2;
                if (change_at(step, middle) > CHATTER) after = middle;
                else before = middle;
            }
            change = change_at(step, after);
        }
        *time = after;
        if (change == NEW_INDICATOR || (change && step->is_chattering)) return 1;
        remember_switches(step);
    }
    *time = step->reached;
    return 0;
}

/* Let the model take its events. The integrator starts anew if it is told to, or if the states have jumped. */
static fmi2Status take_events(CommunicationStep *step, fmi2EventInfo *next, int restarts)
{
    ModelInstance *instance = step->instance;
    SOLVER_INFO *solver = instance->solverInfo;
    const SIMULATION_DATA *now = instance->fmuData->localData[0];
    memset(next, 0, sizeof *next);
    if (internalEventIteration(instance, next) != fmi2OK) return fmi2Error;
    if (NUMBER_OF_EVENT_INDICATORS > 0) {
        read_switches(step);
        remember_switches(step);
    }
    for (int i = 0; i < NUMBER_OF_STATES; i++) {
        restarts |= instance->states[i] != now->realVars[i];
        instance->states[i] = now->realVars[i];
    }
    if (!restarts) return fmi2OK;
    solver->currentTime = now->timeValue;
    solver->laststep = 1; /* It is zero until the integrator has been started. */
    return solver->solverMethod != S_EULER && integrator_restart(instance, now->timeValue) < 0 ? fmi2Error : fmi2OK;
}

static fmi2Status step_towards(CommunicationStep *step, double time, double goal)
{
    ModelInstance *instance = step->instance;
    SOLVER_INFO *solver = instance->solverInfo;
    step->reached = goal;
    step->is_still = NUMBER_OF_STATES == 0 || goal - solver->currentTime < time_resolution(goal);
    if (step->is_still) return fmi2OK;
    if (solver->solverMethod == S_EULER) {
        place_model(step, step->reached = time);
        if (internalGetDerivatives(instance, instance->states_der, NUMBER_OF_STATES) != fmi2OK) return fmi2Error;
        for (int i = 0; i < NUMBER_OF_STATES; i++) instance->states[i] += (goal - time) * instance->states_der[i];
        solver->currentTime = goal;
    } else if (integrator_advance(instance, goal, &solver->currentTime) < 0) {
        FILTERED_LOG(instance, fmi2Error, LOG_STATUSERROR, "fmi2DoStep: The integrator failed at %g s.", time)
        return fmi2Error;
    }
    step->reached = solver->currentTime;
    return fmi2OK;
}

static fmi2Status step_through(CommunicationStep *step, double end)
{
    ModelInstance *instance = step->instance;
    DATA *data = instance->fmuData;
    const int has_history = data->modelData->nDelayExpressions || data->modelData->nSpatialDistributions;
    /* A delay draws straight lines between the points that it is given. */
    const double length = end - step->start;
    const double spacing = fmax(data->simulationInfo->stepSize, length / MOST_LOOKS) / (has_history ? 16 : 1);
    const int is_elsewhere = fabs(step->start - instance->solverInfo->currentTime) > 100 * time_resolution(end);
    double time = step->start, last_event = -DBL_MAX;
    fmi2EventInfo next;
    if (take_events(step, &next, is_elsewhere || !instance->solverInfo->laststep) != fmi2OK) return fmi2Error;

    for (int count = 0; time < end; count++) {
        const double due = next.nextEventTimeDefined ? fmax(time, next.nextEventTime) : DBL_MAX;
        /* Chattering would never end, so then the model is switched after short steps, and not at each event. */
        const double longest = step->is_chattering ? fmin(spacing, length) / 256 : has_history ? spacing : DBL_MAX;
        const MemPoolState pool = omc_util_get_pool_state();
        fmi2Boolean has_new_states = fmi2False, terminates;
        int is_event;
        if (count == MOST_STEPS) {
            FILTERED_LOG(instance, fmi2Error, LOG_STATUSERROR, "fmi2DoStep: The integrator has stalled at %g s.", time)
            return fmi2Error;
        }
        if (step_towards(step, time, fmin(fmin(end, due), time + longest)) != fmi2OK) return fmi2Error;
        is_event = find_event(step, &time, spacing);
        if (is_event) {
            count_flips(step, time - last_event < 1000 * time_resolution(time));
            last_event = time;
        }
        is_event |= time >= due;
        if (is_event || time >= end || has_history || data->modelData->nStateSets) {
            place_model(step, time);
            data->callback->functionODE(data, instance->threadData);
            if (internal_CompletedIntegratorStep(instance, fmi2True, &has_new_states, &terminates) != fmi2OK) return fmi2Error;
            if ((is_event || has_new_states) && take_events(step, &next, 1) != fmi2OK) return fmi2Error;
        }
        omc_util_restore_pool_state(pool);
    }
    return fmi2OK;
}

fmi2Status fmi2DoStep(fmi2Component component, fmi2Real start, fmi2Real length, fmi2Boolean is_final)
{
    ModelInstance *instance = (ModelInstance *)component;
    if (invalidState(instance, "fmi2DoStep", 0, model_state_cs_step_complete)) return fmi2Error;

    DATA *data = instance->fmuData;
    threadData_t *threadData = instance->threadData;
    struct OpenModelicaGeneratedFunctionCallbacks *const callbacks = data->callback;
    jmp_buf *const outer = threadData->mmc_jumper;
    const MemPoolState pool = omc_util_get_pool_state();
    const int count = NUMBER_OF_EVENT_INDICATORS + data->modelData->nRelations;
    modelica_boolean *const switches = calloc(3 * count + 1, sizeof *switches);
    volatile fmi2Status status = fmi2Error;
    CommunicationStep step = {.instance = instance, .start = start, .count = count, .switches = switches};
    if (!switches) return fmi2Error;
    step.switches_before = switches + count;
    step.flips = switches + 2 * count;
    data->localData[0]->timeValue = start;
    find_ramps(&step);

    setThreadData(instance);
    MMC_TRY_INTERNAL(simulationJumpBuffer)
    threadData->mmc_jumper = threadData->simulationJumpBuffer;
    status = step_through(&step, start + length);
    MMC_CATCH_INTERNAL(simulationJumpBuffer)
    threadData->mmc_jumper = outer;
    data->callback = callbacks;
    omc_util_restore_pool_state(pool);
    resetThreadData(instance);
    free(switches);
    return status;
}
