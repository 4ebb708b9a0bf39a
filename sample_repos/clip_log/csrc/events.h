#pragma once

#include <functional>

extern std::function<void(long)> on_clip;

void report_clipped(long count);
long clipped_so_far();
