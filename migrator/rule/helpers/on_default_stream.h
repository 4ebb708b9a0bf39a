#include "DefaultStreamGuard.h"

#ifndef MIGRATE_THC_ON_DEFAULT_STREAM
#define MIGRATE_THC_ON_DEFAULT_STREAM
namespace migrate_thc {

template <typename Call>
auto on_default_stream(Call call) -> decltype(call()) {
  const DefaultStreamGuard guard;
  return call();
}

}  // namespace migrate_thc
#endif
