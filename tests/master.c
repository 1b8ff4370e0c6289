/* Steps the Windows binary of a Co-Simulation FMU.
   master DLL GUID RESOURCES STEP INPUTS OUTPUTS reads the value references of the inputs and outputs, and then rows of
   inputs. It prints the outputs after each row's step. */

#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "fmi2FunctionTypes.h"

#define CALL(name) ((name##TYPE *)GetProcAddress(library, #name))
#define CHECK(status) if ((status) != fmi2OK) return __LINE__

static void logger(void *environment, const char *name, fmi2Status status, const char *category, const char *text, ...)
{
    fprintf(stderr, "%s\n", text);
}

int main(int count, char **arguments)
{
    const HMODULE library = LoadLibraryA(arguments[1]);
    const fmi2CallbackFunctions callbacks = {logger, calloc, free, NULL, NULL};
    const double step = atof(arguments[4]);
    const int inputs = atoi(arguments[5]), outputs = atoi(arguments[6]);
    fmi2ValueReference references[64];
    double values[64];

    CHECK(!library);
    void *fmu = CALL(fmi2Instantiate)("fmu", fmi2CoSimulation, arguments[2], arguments[3], &callbacks, 0, 0);
    CHECK(!fmu);
    for (int i = 0; i < inputs + outputs; i++) scanf("%u", &references[i]);
    for (int row = 0;; row++) {
        for (int i = 0; i < inputs; i++) {
            if (scanf("%lf", &values[i]) != 1) {
                CALL(fmi2FreeInstance)(fmu);
                return 0;
            }
        }
        if (row == 0) {
            CHECK(CALL(fmi2SetupExperiment)(fmu, 0, 0, 0, 0, 0));
            CHECK(CALL(fmi2EnterInitializationMode)(fmu));
        }
        CHECK(CALL(fmi2SetReal)(fmu, references, inputs, values));
        if (row == 0) CHECK(CALL(fmi2ExitInitializationMode)(fmu));
        CHECK(CALL(fmi2DoStep)(fmu, row * step, step, 1));
        CHECK(CALL(fmi2GetReal)(fmu, references + inputs, outputs, values));
        for (int i = 0; i < outputs; i++) printf("%.17g%c", values[i], i + 1 < outputs ? ' ' : '\n');
    }
}
