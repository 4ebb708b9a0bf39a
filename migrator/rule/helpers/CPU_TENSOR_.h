#include "PASTE_4.h"

// The name of one of this project's functions for each element type, such as THFloatTensor_run.
#define CPU_TENSOR_(name) PASTE_4(TH, Real, Tensor_, name)
