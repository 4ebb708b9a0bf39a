#include <torch/extension.h>
#include <TH/TH.h>

#include <string>
#include <vector>

static void check_shape(const at::Tensor& x, at::IntList shape) {
  CHECK_EQ(x.dim(), (int64_t)shape.size());
  for (int d = 0; d < x.dim(); d++) {
    THArgCheck(x.size(d) == shape[d], 2, "dimension %02d has size %4ld, expected %ld", d,
               (long)x.size(d), (long)shape[d]);
  }
}

std::vector<at::Tensor> window_range(at::Tensor series, int window) {
  AT_ASSERT(!series.type().is_cuda())
  AT_ASSERT(series.dim() == 1)
  THArgCheck(window > 0, 2, "window must be positive, got %d", window);

  const int64_t n = series.size(0);
  at::Tensor low = series.type().tensor({n});
  at::Tensor high = series.type().tensor(series.sizes());
  AT_DISPATCH_ALL_TYPES_AND_HALF(series.type(), "window_range", [&] {
    const scalar_t* in = series.data<scalar_t>();
    scalar_t* lo = low.data<scalar_t>();
    scalar_t* hi = high.data<scalar_t>();
    for (int64_t i = 0; i < n; i++) {
      lo[i] = hi[i] = in[i];
      for (int64_t j = THMax(0, i - window + 1); j < i; j++) {
        lo[i] = THMin(lo[i], in[j]);
        hi[i] = THMax(hi[i], in[j]);
      }
    }
  });
  return {low, high};
}

at::Tensor column_sum(at::Tensor table) {
  AT_ASSERT(!table.type().is_cuda())
  if (table.dim() != 2) THError("expected a table, got %d dimension(s)", (int)table.dim());

  const int64_t columns = table.size(1);
  at::Tensor total = at::zeros(table.type(), {columns});
  AT_DISPATCH_ALL_TYPES_AND_HALF(table.type(), "column_sum", [&] {
    const scalar_t* in = table.data<scalar_t>();
    scalar_t* out = total.data<scalar_t>();
    for (int64_t i = 0; i < table.numel(); i++) out[i % columns] += in[i];
  });
  return total;
}

at::Tensor blend(at::Tensor average, at::Tensor sample, double momentum) {
  if (momentum < 0 || momentum > 1)
    THError("momentum %.3f (%6.1f%%) is outside [0, 1]", momentum, 100 * momentum);
  else
    check_shape(sample, average.sizes());

  return average * (1 - momentum) + sample.toType(average.type()) * momentum;
}

float drift(const std::string& name, at::Tensor before, at::Tensor after, double limit) {
  THArgCheck(before.type() == after.type(), 3, "snapshots of '%s' differ in type", name.c_str());
  check_shape(after, before.sizes());

  const float change = (after - before).abs().max().toCFloat();
  THAssertMsg(change <= limit, "%-8s drifted by %.2e, over the limit of %g", name.c_str(), change,
              limit);
  return change;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("window_range", &window_range);
  m.def("column_sum", &column_sum);
  m.def("blend", &blend);
  m.def("drift", &drift);
}
