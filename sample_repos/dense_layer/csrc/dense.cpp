#include <torch/extension.h>
#include <TH/TH.h>
#include <THC/THC.h>
#include <THC/THCBlas.h>

#include "row_sums.h"

extern THCState* state;

// c = alpha * op(a) op(b) + beta * c, for row-major matrices: BLAS sees their transposes.
static void product(char op_a, at::Tensor a, char op_b, at::Tensor b, float alpha, float beta, at::Tensor c) {
  const long rows = c.size(0), columns = c.size(1), inner = a.size(op_a == 'n' ? 1 : 0);
  if (c.type().is_cuda()) {
    THCudaBlas_Sgemm(state, op_b, op_a, columns, rows, inner, alpha, b.data<float>(), b.size(1),
                     a.data<float>(), a.size(1), beta, c.data<float>(), columns);
  } else {
    THFloatBlas_gemm(op_b, op_a, columns, rows, inner, alpha, b.data<float>(), b.size(1),
                     a.data<float>(), a.size(1), beta, c.data<float>(), columns);
  }
}

at::Tensor forward(at::Tensor input, at::Tensor weight, at::Tensor bias, float scale) {
  AT_CHECK(input.size(1) == weight.size(1), "input and weight differ in width");
  at::Tensor output = bias.repeat({input.size(0), 1});
  product('n', input.contiguous(), 't', weight.contiguous(), scale, 1, output);
  return output;
}

std::vector<at::Tensor> backward(at::Tensor grad, at::Tensor input, at::Tensor weight, float scale) {
  grad = grad.contiguous();
  const long batch = grad.size(0), outputs = grad.size(1);
  at::Tensor grad_input = at::empty(input.sizes(), input.type());
  at::Tensor grad_weight = at::empty(weight.sizes(), weight.type());
  at::Tensor grad_bias = at::empty({outputs}, grad.type());
  product('n', grad, 'n', weight.contiguous(), scale, 0, grad_input);
  product('t', grad, 'n', input.contiguous(), scale, 0, grad_weight);
  if (grad.type().is_cuda()) {
    sum_rows(grad.data<float>(), batch, outputs, grad_bias.data<float>(), THCState_getCurrentStream(state));
    THCudaCheck(cudaGetLastError());
  } else {
    at::Tensor ones = at::ones({batch}, grad.type());
    THFloatBlas_gemv('n', outputs, batch, 1, grad.data<float>(), outputs, ones.data<float>(), 1, 0,
                     grad_bias.data<float>(), 1);
  }
  return {grad_input, grad_weight, grad_bias};
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("forward", &forward);
  m.def("backward", &backward);
}
