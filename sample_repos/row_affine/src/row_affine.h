#define AFFINE_DIMS 2

/* Returns the number of rows. bias may be NULL. */
int affine_forward(THFloatTensor *input, THFloatTensor *scale, THFloatTensor *bias, float gain,
                   THFloatTensor *output);

long count_elements(const long *sizes, int dims);

// int affine_backward(THFloatTensor *grad_output, THFloatTensor *grad_input);
