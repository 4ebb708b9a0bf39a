"""The C++ with which a binding passes values as cffi did.

All of it runs inside a `ForeignCall`, so whatever touches a Python object takes the GIL first.
"""

_FOREIGN_CALL = """\
// cffi released the GIL, and neither autograd nor autocast saw what the C code did.
struct ForeignCall {
  py::gil_scoped_release no_gil;
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  c10::impl::ExcludeDispatchKeyGuard no_autocast{c10::autocast_dispatch_keyset};
};
"""
_CHECKED = """\
// To TH a scalar was a vector, and a comparison's result held bytes. Those are passed as views.
struct Argument {
  Argument(const at::Tensor& tensor) : given(tensor), passed(as_in_th(tensor)) {}
  operator at::Tensor() const { return passed; }
  // The caller's tensor follows a view that was resized, or that now holds more than a bool can.
  ~Argument() {
    if (passed.is_same(given)) return;
    try {
      const bool fits = given.scalar_type() != at::kBool || !passed.gt(1).any().item<bool>();
      if (fits && passed.is_set_to(as_in_th(given))) return;
      given.set_data(fits ? passed.view(given.scalar_type()) : passed);
    } catch (const c10::Error& error) {
      TORCH_WARN(error.what_without_backtrace());  // the call may be throwing already
    }
  }
  static at::Tensor as_in_th(at::Tensor tensor) {
    if (tensor.defined() && tensor.dim() == 0) tensor = tensor.unsqueeze(0);
    return tensor.defined() && tensor.scalar_type() == at::kBool ? tensor.view(at::kByte) : tensor;
  }
  at::Tensor given, passed;
};

// at::Tensor says nothing of device and dtype, which the C code takes for granted.
Argument checked(at::Tensor tensor, const char* name, at::DeviceType device, at::ScalarType dtype) {
  const bool is_mask = dtype == at::kByte && tensor.scalar_type() == at::kBool;
  if (tensor.device().type() != device || (tensor.scalar_type() != dtype && !is_mask)) {
    throw py::type_error(c10::str(name, " must be a ", device, " tensor of ", dtype, ", not a ",
                                  tensor.device().type(), " tensor of ", tensor.scalar_type()));
  }
  return {tensor};
}
"""
_CHECKED_OR_NONE = """\
// None and ffi.NULL stand for NULL.
Argument checked_or_none(const py::object& value, const char* name, at::DeviceType device,
                         at::ScalarType dtype) {
  py::gil_scoped_acquire gil;
  if (THPVariable_Check(value.ptr())) return checked(value.cast<at::Tensor>(), name, device, dtype);
  if (py::bool_(value)) throw py::type_error(c10::str(name, " must be a tensor or None"));
  return {at::Tensor()};
}
"""
_CFFI_POINTER = """\
// The address in one of cffi's pointers, if it has a type that cffi would have passed.
template <typename T>
T cffi_pointer(const py::object& value, const char* type) {
  py::gil_scoped_acquire gil;
  py::object ffi = py::module_::import("_cffi_backend").attr("FFI")();
  py::object holder = ffi.attr("new")(c10::str(type, "*"), value);
  py::int_ address(ffi.attr("cast")("uintptr_t", holder[py::int_(0)]));
  return reinterpret_cast<T>(address.cast<uintptr_t>());
}
"""
_POINTER = """\
// As in cffi: a list is copied for the call; bytes and memory from ffi.new() are used in place.
template <typename T>
struct Pointer {
  Pointer(const py::object& value, const char* type) {
    py::gil_scoped_acquire gil;
    if (sizeof(T) == 1 && py::isinstance<py::bytes>(value)) {
      data = reinterpret_cast<T*>(PyBytes_AsString(value.ptr()));
    } else if (sizeof(T) == 1 && py::isinstance<py::str>(value)) {
      const auto text = value.cast<std::string>();
      copy.assign(text.c_str(), text.c_str() + text.size() + 1);
      data = copy.data();
    } else if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
      copy = value.cast<std::vector<T>>();
      data = copy.data();
    } else {
      data = cffi_pointer<T*>(value, c10::str(type, "*").c_str());
    }
  }
  std::vector<T> copy;
  T* data;
};
"""
_RESULT = """\
// cffi gave a char as bytes, and a string as a pointer for ffi.string().
inline py::object cffi_result(char letter) {
  py::gil_scoped_acquire gil;
  return py::bytes(&letter, 1);
}

inline py::object cffi_result(const char* text) {
  py::gil_scoped_acquire gil;
  py::object ffi = py::module_::import("_cffi_backend").attr("FFI")();
  return ffi.attr("cast")("char*", reinterpret_cast<uintptr_t>(text));
}

inline py::object cffi_result(const void* handle) {
  py::gil_scoped_acquire gil;
  py::object ffi = py::module_::import("_cffi_backend").attr("FFI")();
  return ffi.attr("cast")("void*", reinterpret_cast<uintptr_t>(handle));
}
"""
HELPERS = {
    _FOREIGN_CALL: ("ForeignCall ",),
    _CHECKED: ("checked",),
    _CHECKED_OR_NONE: ("checked_or_none(",),
    _CFFI_POINTER: ("cffi_pointer<", "Pointer<"),
    _POINTER: ("Pointer<",),
    _RESULT: ("cffi_result(",),
}
"""Each with the texts that show a use."""
