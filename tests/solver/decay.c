/* dx/dt = -rate * factor * x for n states, in FMI 2.0 or 3.0 with both interfaces. The text `mode` chooses the factor.
 * It fails a value that is set at a time when the standard forbids it.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define JOIN(version, name) fmi##version##name
#define NAMED(version, name) JOIN(version, name)
#define FMI(name) NAMED(VERSION, name)
#define ONLY_IN(modes) if (!(m->mode & (modes))) return 3

enum { NEW = 1, CONFIGURING = 2, INITIALIZING = 4, EVENT = 8, CONTINUOUS = 16, STEPPING = 32 };
enum { X, SLOPE, RATE, CLOCK, SPEED, LETTERS, WEIGHT, TOTAL, MODE, NOTE, N };

typedef struct {
    double x[8], weight[8], rate, factor, time, letters;
    size_t n;
    int mode, steps_itself;
} Model;

static Model *make(int steps_itself) {
    Model *m = malloc(sizeof(Model));
    *m = (Model){{1, 2}, {1, 1}, .rate = 1, .factor = 1, .n = VERSION - 1, .mode = NEW, .steps_itself = steps_itself};
    return m;
}

static int set(Model *m, const unsigned *r, size_t count, const double *v) {
    for (size_t k = 0; k < count; k++) {
        ONLY_IN(NEW | INITIALIZING | (r[k] == RATE ? EVENT | STEPPING : 0));
        if (r[k] == RATE) m->rate = *v++;
        else for (size_t j = 0; j < m->n; j++) (r[k] == X ? m->x : m->weight)[j] = *v++;
    }
    return 0;
}

static int get(Model *m, const unsigned *r, size_t count, double *v) {
    double total = 0, speed = m->rate * m->factor;
    for (size_t j = 0; j < m->n; j++) total += m->weight[j] * m->x[j];
    for (size_t k = 0; k < count; k++) {
        if (r[k] <= SLOPE) for (size_t j = 0; j < m->n; j++) *v++ = (r[k] == X ? 1 : -speed) * m->x[j];
        else *v++ = (double[]){m->rate, m->time, speed, m->letters, 0, total}[r[k] - RATE];
    }
    return 0;
}

int FMI(SetString)(Model *m, unsigned *r, size_t count, char **texts) {
    ONLY_IN(INITIALIZING | (*r == MODE ? NEW : 0));
    if (*r == NOTE) return m->letters = strlen(*texts), 0;
    m->factor = strcmp(*texts, "slow") ? strcmp(*texts, "très vite") ? NAN : 3 : 1;
    return isnan(m->factor) ? 3 : 0;
}

void FMI(FreeInstance)(Model *m) { free(m); }
int FMI(Terminate)(Model *m) { return 0; }
int FMI(ExitInitializationMode)(Model *m) { return m->mode = m->steps_itself ? STEPPING : EVENT, 0; }
int FMI(EnterEventMode)(Model *m) { return m->mode = EVENT, 0; }
int FMI(EnterContinuousTimeMode)(Model *m) { return m->mode = CONTINUOUS, 0; }
int FMI(CompletedIntegratorStep)(Model *m) { return 0; }
int FMI(SetTime)(Model *m, double time) { return m->time = time, 0; }
int FMI(GetContinuousStates)(Model *m, double *v, size_t n) { return n != m->n ? 3 : get(m, &(unsigned){X}, 1, v); }
int FMI(SetContinuousStates)(Model *m, double *v, size_t n) { return memcpy(m->x, v, n * sizeof *v), 0; }

int FMI(DoStep)(Model *m, double time, double step) {
    if (fabs(time - m->time) > 1e-12 * (1 + fabs(time))) return 3;
    for (size_t j = 0; j < m->n; j++) m->x[j] *= exp(-m->rate * m->factor * step);
    return m->time = time + step, 0;
}

#if VERSION == 2
Model *fmi2Instantiate(char *name, int type) { return make(type); }
int fmi2SetupExperiment(Model *m, int given, double tolerance, double start) { return m->time = start, 0; }
int fmi2EnterInitializationMode(Model *m) { return m->mode = INITIALIZING, 0; }
int fmi2NewDiscreteStates(Model *m) { return 0; }
int fmi2SetReal(Model *m, unsigned *r, size_t n, double *v) { return set(m, r, n, v); }
int fmi2GetReal(Model *m, unsigned *r, size_t n, double *v) { return get(m, r, n, v); }
int fmi2GetDerivatives(Model *m, double *v) { return get(m, &(unsigned){SLOPE}, 1, v); }
#else
Model *fmi3InstantiateModelExchange(void) { return make(0); }
Model *fmi3InstantiateCoSimulation(void) { return make(1); }
int fmi3EnterConfigurationMode(Model *m) { ONLY_IN(NEW); return m->mode = CONFIGURING, 0; }
int fmi3ExitConfigurationMode(Model *m) { ONLY_IN(CONFIGURING); return m->mode = NEW, 0; }
int fmi3SetUInt64(Model *m, unsigned *r, size_t count, uint64_t *v) {
    ONLY_IN(CONFIGURING);
    for (size_t j = 0; j < 8; j++) m->x[j] = m->weight[j] = NAN;
    return m->n = *v, 0;
}
int fmi3EnterInitializationMode(Model *m, char given, double tolerance, double start) {
    ONLY_IN(NEW);
    return m->time = start, m->mode = INITIALIZING, 0;
}
int fmi3UpdateDiscreteStates(Model *m) { return 0; }
int fmi3SetFloat64(Model *m, unsigned *r, size_t n, double *v) { return set(m, r, n, v); }
int fmi3GetFloat64(Model *m, unsigned *r, size_t n, double *v) { return get(m, r, n, v); }
int fmi3GetContinuousStateDerivatives(Model *m, double *v) { return get(m, &(unsigned){SLOPE}, 1, v); }
#endif
