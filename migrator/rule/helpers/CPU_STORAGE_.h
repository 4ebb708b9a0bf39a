#include "PASTE_4.h"

// The name of one of this project's functions for each element type, such as THFloatStorage_run.
#define CPU_STORAGE_(name) PASTE_4(TH, Real, Storage_, name)
