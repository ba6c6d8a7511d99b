#include <KvBridge/Backoff.h>

#include <QtCore/QRandomGenerator>

#include <algorithm>

namespace kv {

std::chrono::milliseconds backoff(int retry, std::chrono::milliseconds first,
                                  std::chrono::milliseconds cap)
{
    const qint64 longest = std::min<qint64>(first.count() << std::min(retry, 20), cap.count());
    return std::chrono::milliseconds(QRandomGenerator::global()->bounded(longest / 2, longest + 1));
}

} // namespace kv
