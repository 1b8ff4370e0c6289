/* A first-order lag with an exact solver, for FMI 2.0 and 3.0 Co-Simulation. It can also misbehave on request. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { U, Y, TAU, FAULT, GRID, COUNT, REALS };
enum { NONE, SEGFAULT, HANG, ABORT, EXIT, OVERFLOW, REFUSE, FINISH };

typedef struct {
    double real[REALS];
    float single;
    int8_t small[3];
    uint16_t word;
} Lag;

static int instances;

static int recurse(volatile char *above) {
    volatile char frame[512] = {*above};
    return instances ? recurse(frame) + frame[1] : 0;
}

int fmi2Reset(Lag *lag) {
    *lag = (Lag){.real[TAU] = 0.05, .small = {1, 2, 3}};
    return 0;
}

Lag *fmi2Instantiate(void) {
    if (instances++ && ONCE) return NULL;
    Lag *lag = malloc(sizeof(Lag));
    fmi2Reset(lag);
    return lag;
}

int fmi2SetReal(Lag *lag, const unsigned *references, size_t count, const double *values) {
    for (size_t k = 0; k < count; k++) lag->real[references[k]] = values[k];
    return 0;
}

int fmi2GetReal(Lag *lag, const unsigned *references, size_t count, double *values) {
    for (size_t k = 0; k < count; k++) values[k] = lag->real[references[k]];
    return 0;
}

/* The fault strikes once the output passes 0.9. With a grid, only its multiples are taken as steps. */
int fmi2DoStep(Lag *lag, double time, double step) {
    double *real = lag->real;
    if (real[GRID] && fabs(remainder(step, real[GRID])) > 1e-9 * step) return 3;
    real[Y] += (real[Y] - real[U]) * expm1(-step / real[TAU]);
    real[COUNT] += COUNTS;
    switch (real[Y] > 0.9 ? (int)real[FAULT] : NONE) {
    case SEGFAULT: return *(volatile int *)(uintptr_t)real[GRID];
    case HANG: for (volatile int forever = 1; forever;) {}
    case ABORT: abort();
    case EXIT: exit(0);
    case OVERFLOW: return recurse("");
    case REFUSE: return 3;
    case FINISH: return 2;
    }
    return 0;
}

int fmi2GetBooleanStatus(Lag *lag, int kind, int *value) {
    *value = kind == 3 && lag->real[FAULT] == FINISH;
    return 0;
}

int fmi3Reset(Lag *lag) { return fmi2Reset(lag); }
Lag *fmi3InstantiateCoSimulation(void) { return fmi2Instantiate(); }
int fmi3SetFloat64(Lag *lag, const unsigned *r, size_t n, const double *v) { return fmi2SetReal(lag, r, n, v); }
int fmi3GetFloat64(Lag *lag, const unsigned *r, size_t n, double *v) { return fmi2GetReal(lag, r, n, v); }

int fmi3DoStep(Lag *lag, double time, double step, int final, char *event, char *terminate) {
    int status = fmi2DoStep(lag, time, step);
    *terminate = status == 2;
    return *terminate ? 0 : status;
}

/* Each of these types has one input, and one output that repeats it. */
#define ECHO(Type, field, size) \
    int fmi3Set##Type(Lag *lag, const unsigned *r, size_t n, const void *values, size_t count) { \
        memcpy(&lag->field, values, sizeof lag->field); \
        return count == size ? 0 : 3; \
    } \
    int fmi3Get##Type(Lag *lag, const unsigned *r, size_t n, void *values, size_t count) { \
        memcpy(values, &lag->field, sizeof lag->field); \
        return count == size ? 0 : 3; \
    }
ECHO(Float32, single, 1)
ECHO(Int8, small, 3)
ECHO(UInt16, word, 1)
