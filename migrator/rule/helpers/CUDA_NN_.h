#include "PASTE_3.h"

// The name of one of this project's functions for each element type, such as THNN_CudaRun.
#define CUDA_NN_(name) PASTE_3(THNN_, CReal, name)
