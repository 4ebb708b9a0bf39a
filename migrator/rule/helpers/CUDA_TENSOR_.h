#include "PASTE_4.h"

// The name of one of this project's functions for each element type, such as THCudaTensor_run.
#define CUDA_TENSOR_(name) PASTE_4(TH, CReal, Tensor_, name)
