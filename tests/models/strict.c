/* An FMU for FMI 2.0 and 3.0, with both interfaces, that fails every call which the standard forbids.
 *
 * It holds a quarter car, a lag dy/dt = (u - y) / 0.05 with a state event and a time event, and a static gain. It writes
 * each breach and each instance's life to the file that STRICT_JOURNAL names. Like many real FMUs, it has a Reset that
 * does not work, a clock that its instances may share, and only the functions that it needs.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOIN(prefix, version, name) prefix##fmi##version##name
#define NAMED(prefix, version, name) JOIN(prefix, version, name)
#define FMI(name) NAMED(PREFIX, VERSION, name)

enum { OK, WARNING, DISCARD, ERROR, FATAL };
enum { NEW = 1, INITIALIZING = 2, EVENT = 4, CONTINUOUS = 8, STEPPING = 16, ENDING = 32, ENDED = 64, FAILED = 128 };
enum { RUNNING = EVENT | CONTINUOUS | STEPPING, STATES = 5 };
/* The states, their derivatives, the outputs, the inputs, the parameters, and then the whole numbers. */
enum { BODY, WHEEL, BODY_SPEED, WHEEL_SPEED, Y, RATES, ACCELERATION = 10, TRAVEL, TIRE, DIRECT, FORCE, ROAD, U };
enum { GAIN = U + 1, FAIL_AT, FAILURE, END_AT, QUANTUM, SHARED, REALS, ON = REALS, EVENTS, BIG, BIG_SQUARED };

typedef struct {
    double x[REALS], time, floor, completed, step;
    int64_t big;
    int on, events, mode, is_cosimulated, is_set, is_above, is_late, is_prepared, is_settled;
    void *environment;
    void (*log)();
} Model;

static int has_had_fatal;
static double shared_clock;

static void note(const char *what, const char *detail) {
    FILE *file = getenv("STRICT_JOURNAL") ? fopen(getenv("STRICT_JOURNAL"), "a") : NULL;
    if (file) fprintf(file, "%s%s\n", what, detail), fclose(file);
}

static int fail(Model *m, int status, const char *text) {
    if (VERSION == 2) ((void (*)(void *, char *, int, char *, const char *, ...))m->log)(m->environment, "", status, "", text);
    else ((void (*)(void *, int, char *, const char *))m->log)(m->environment, status, "", text);
    if (status >= ERROR) m->mode = FAILED;
    has_had_fatal |= status == FATAL;
    return status;
}

#define REQUIRE(condition) \
    if (has_had_fatal || !(condition)) return note("illegal: ", __func__), fail(m, ERROR, "Illegal call: " #condition)
#define ONLY_IN(modes) REQUIRE(m->mode & (modes))

static void evaluate(Model *m, double *x) {
    double strut = 24e3 * (x[WHEEL] - x[BODY]) + 1000 * (x[WHEEL_SPEED] - x[BODY_SPEED]) + x[FORCE];
    x[TRAVEL] = x[WHEEL] - x[BODY], x[TIRE] = x[ROAD] - x[WHEEL], x[DIRECT] = m->on * x[GAIN] * x[U];
    x[RATES + BODY] = x[BODY_SPEED], x[RATES + WHEEL] = x[WHEEL_SPEED], x[RATES + Y] = (m->on * x[U] - x[Y]) / 0.05;
    x[RATES + BODY_SPEED] = x[ACCELERATION] = strut / 365, x[RATES + WHEEL_SPEED] = (350e3 * x[TIRE] - strut) / 43;
}

static void count_events(Model *m) {
    m->events += ((m->x[Y] > 0.5) != m->is_above) + ((m->time >= 0.255) != m->is_late);
    m->is_above = m->x[Y] > 0.5, m->is_late = m->time >= 0.255;
}

static int planned_failure(Model *m) {
    if (m->time <= m->x[FAIL_AT]) return OK;
    int status = (int)m->x[FAILURE];
    if (status == DISCARD) m->x[FAIL_AT] = 1e9;
    return fail(m, status, "The oil is too hot");
}

static Model *instantiate(int is_cosimulated, void *environment, void (*log)()) {
    Model *m = calloc(1, sizeof(Model));
    *m = (Model){.mode = NEW, .on = 1, .is_cosimulated = is_cosimulated, .environment = environment, .log = log};
    m->x[GAIN] = 1, m->x[FAIL_AT] = m->x[END_AT] = 1e9, m->x[FAILURE] = ERROR, m->is_prepared = VERSION == 3;
    note("Instantiate", "");
    return m;
}

void FMI(FreeInstance)(Model *m) {
    note(has_had_fatal || m->mode & (RUNNING | ENDING) ? "illegal: " : "", "Free");
    free(m);
}

int FMI(Reset)(Model *m) { return note("Reset", ""), OK; }

int FMI(Terminate)(Model *m) {
    ONLY_IN(RUNNING | ENDING);
    return m->mode = ENDED, note("Terminate", ""), OK;
}

int FMI(EnterInitializationMode)(Model *m) {
    REQUIRE(m->mode == NEW && m->is_prepared);
    return m->mode = INITIALIZING, OK;
}

int FMI(ExitInitializationMode)(Model *m) {
    ONLY_IN(INITIALIZING);
    return m->mode = m->is_cosimulated ? STEPPING : EVENT, m->is_set = 0, planned_failure(m);
}

static int set_reals(Model *m, const unsigned *references, size_t count, const double *values) {
    ONLY_IN(NEW | INITIALIZING | RUNNING);
    for (size_t k = 0; k < count; k++) {
        REQUIRE(references[k] >= FORCE && references[k] < REALS);
        REQUIRE(references[k] < GAIN || m->mode & (NEW | INITIALIZING));
        m->x[references[k]] = values[k];
    }
    return m->is_set = 1, OK;
}

static int may_get(Model *m) {
    ONLY_IN(INITIALIZING | RUNNING | ENDING | ENDED);
    REQUIRE(!(m->mode == STEPPING && m->is_set));
    return evaluate(m, m->x), OK;
}

static int get_reals(Model *m, const unsigned *references, size_t count, double *values) {
    if (may_get(m)) return ERROR;
    for (size_t k = 0; k < count; k++) values[k] = m->x[references[k]];
    return OK;
}

static int set_switch(Model *m, const int *value) {
    ONLY_IN(NEW | INITIALIZING | EVENT | STEPPING);
    return m->on = *value, m->is_set = 1, m->is_settled = 0, OK;
}

static int get_wholes(Model *m, const unsigned *references, size_t count, int *values) {
    for (size_t k = 0; k < count; k++) values[k] = references[k] == ON ? m->on : m->events;
    return may_get(m);
}

int FMI(EnterEventMode)(Model *m) {
    ONLY_IN(CONTINUOUS);
    return m->mode = EVENT, m->floor = m->time, m->is_settled = 0, OK;
}

static int update(Model *m, int *terminate, int *has_next, double *next) {
    ONLY_IN(EVENT);
    count_events(m);
    if ((*terminate = m->time >= m->x[END_AT])) m->mode = ENDING;
    *has_next = 1, *next = fmin(m->is_late ? 1e9 : 0.255, m->x[END_AT]);
    return m->is_settled = 1, OK;
}

int FMI(EnterContinuousTimeMode)(Model *m) {
    REQUIRE(m->mode == EVENT && m->is_settled);
    return m->mode = CONTINUOUS, OK;
}

int FMI(SetTime)(Model *m, double time) {
    REQUIRE(m->mode == CONTINUOUS && time >= m->floor);
    return m->time = time, planned_failure(m);
}

int FMI(SetContinuousStates)(Model *m, const double *states, size_t count) {
    REQUIRE(m->mode == CONTINUOUS && count == STATES);
    return memcpy(m->x, states, sizeof(double[STATES])), OK;
}

static int get_vector(Model *m, double *values, size_t count, int first) {
    REQUIRE(!m->is_cosimulated && count == STATES);
    if (may_get(m)) return ERROR;
    return memcpy(values, m->x + first, sizeof(double[STATES])), OK;
}

int FMI(GetContinuousStates)(Model *m, double *values, size_t count) { return get_vector(m, values, count, 0); }

int FMI(GetEventIndicators)(Model *m, double *values, size_t count) {
    REQUIRE(!m->is_cosimulated && count == 1);
    return *values = m->x[Y] - 0.5, may_get(m);
}

int FMI(CompletedIntegratorStep)(Model *m) {
    ONLY_IN(CONTINUOUS);
    return m->floor = fmax(m->floor, m->completed), m->completed = m->time, OK;
}

/* With a quantum, it takes only whole steps of that length, and ignores the rest. */
static int do_step(Model *m, double time, double step) {
    REQUIRE(m->mode == STEPPING && step > 0 && fabs(time - m->time) <= 1e-12 * (step + time));
    REQUIRE(VARIABLE || !m->step || fabs(step - m->step) < 1e-9 * step);
    double *x = m->x, span = x[QUANTUM] ? x[QUANTUM] * floor(step / x[QUANTUM] + 1e-9) : step;
    if (x[SHARED]) span = fmax(0, time + step - shared_clock), shared_clock += span;
    for (int left = (int)ceil(span / 2e-4), count = left; left > 0; left--) {
        double stage[REALS];
        memcpy(stage, x, sizeof stage);
        for (int order = 4; order > 0; order--) {
            evaluate(m, stage);
            for (int j = 0; j < STATES; j++) stage[j] = x[j] + span / count / order * stage[RATES + j];
        }
        memcpy(x, stage, sizeof(double[STATES]));
    }
    m->time = time + step, m->step = step, m->is_set = 0;
    count_events(m);
    if (m->time >= x[END_AT] - 1e-12) m->mode = ENDING;
    return planned_failure(m);
}

#if VERSION == 2
Model *FMI(Instantiate)(char *name, int type, char *guid, char *resources, void **callbacks) {
    return instantiate(type, callbacks[4], (void (*)())callbacks[0]);
}
int FMI(SetupExperiment)(Model *m) {
    ONLY_IN(NEW);
    return m->is_prepared = 1, OK;
}
int FMI(SetReal)(Model *m, unsigned *r, size_t n, double *v) { return set_reals(m, r, n, v); }
int FMI(GetReal)(Model *m, unsigned *r, size_t n, double *v) { return get_reals(m, r, n, v); }
int FMI(SetInteger)(Model *m, unsigned *r, size_t n, int *v) { return set_switch(m, v); }
int FMI(GetInteger)(Model *m, unsigned *r, size_t n, int *v) { return get_wholes(m, r, n, v); }
int FMI(GetDerivatives)(Model *m, double *v, size_t n) { return get_vector(m, v, n, RATES); }
int FMI(NewDiscreteStates)(Model *m, int *info) { return info[0] = 0, update(m, info + 1, info + 4, (double *)(info + 6)); }
int FMI(DoStep)(Model *m, double time, double step) {
    int status = do_step(m, time, step);
    return m->mode == ENDING ? DISCARD : status;
}
int FMI(GetBooleanStatus)(Model *m, int kind, int *value) {
    ONLY_IN(STEPPING | ENDING);
    return *value = kind == 3 && m->mode == ENDING, OK;
}
#else
Model *FMI(InstantiateModelExchange)(char *n, char *t, char *r, char v, char l, void *environment, void (*log)()) {
    return instantiate(0, environment, log);
}
Model *FMI(InstantiateCoSimulation)(
    char *n, char *t, char *r, char v, char l, char events, char early, void *p, size_t c, void *environment, void (*log)()
) {
    return events || early ? NULL : instantiate(1, environment, log);
}
int FMI(SetFloat64)(Model *m, unsigned *r, size_t n, double *v, size_t count) {
    REQUIRE(n == count);
    return set_reals(m, r, n, v);
}
int FMI(GetFloat64)(Model *m, unsigned *r, size_t n, double *v, size_t count) {
    REQUIRE(n == count);
    return get_reals(m, r, n, v);
}
int FMI(SetInt32)(Model *m, unsigned *r, size_t n, int *v) { return set_switch(m, v); }
int FMI(GetInt32)(Model *m, unsigned *r, size_t n, int *v) { return get_wholes(m, r, n, v); }
int FMI(SetInt64)(Model *m, unsigned *r, size_t n, int64_t *v) { return m->big = *v, set_switch(m, &m->on); }
int FMI(GetInt64)(Model *m, unsigned *r, size_t n, int64_t *v) {
    return *v = *r == BIG ? m->big : m->big * m->big, may_get(m);
}
int FMI(GetContinuousStateDerivatives)(Model *m, double *v, size_t n) { return get_vector(m, v, n, RATES); }
int FMI(UpdateDiscreteStates)(Model *m, char *again, char *terminate, char *a, char *b, char *has_next, double *next) {
    int ends = 0, waits = 0, status = update(m, &ends, &waits, next);
    return *again = 0, *terminate = ends, *has_next = waits, status;
}
int FMI(DoStep)(Model *m, double time, double step, char final, char *event, char *terminate, char *early, double *reached) {
    int status = do_step(m, time, step);
    return *event = *early = 0, *terminate = m->mode == ENDING, *reached = m->time, status;
}
#endif
