#pragma once

#include <KvBridge/Global.h>

#include <chrono>

namespace kv {

/// A random delay before retry number `retry`, counted from 0: between half and all of `first`
/// doubled that many times, or of `cap` if that is less.
KV_EXPORT std::chrono::milliseconds backoff(int retry, std::chrono::milliseconds first,
                                            std::chrono::milliseconds cap);

} // namespace kv
