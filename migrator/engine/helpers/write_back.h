namespace migrate_thc {

// Ends work on what contiguous() returned, which may have been the original itself.
inline void write_back(const at::Tensor& copy, const at::Tensor& original) {
  if (!copy.is_same(original)) original.copy_(copy.reshape_as(original));
}

}  // namespace migrate_thc
