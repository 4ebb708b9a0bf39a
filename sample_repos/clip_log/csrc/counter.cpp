#include "events.h"

namespace {

long total = 0;

struct InstallCounter {
  InstallCounter() {
    on_clip = [](long count) { total += count; };
  }
} install_counter;

}  // namespace

long clipped_so_far() { return total; }
