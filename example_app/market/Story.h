#pragma once

#include "Market.h"

#include <functional>

namespace market {

/// The reference story: Frank lists ItemM, and Bill buys it. `narrate` hears of each step done.
kv::Pending<Verdict> playStory(Market &market, std::function<void(const QString &)> narrate);

/// A few users with items and listings, unless they are there already.
kv::Pending<void> addSampleData(Market &market);

} // namespace market
