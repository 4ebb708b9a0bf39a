#include "PASTE_4.h"

// The name of one of this project's functions for each element type, such as THCudaStorage_run.
#define CUDA_STORAGE_(name) PASTE_4(TH, CReal, Storage_, name)
