#include "events.h"

std::function<void(long)> on_clip;

void report_clipped(long count) {
  if (on_clip) on_clip(count);
}
