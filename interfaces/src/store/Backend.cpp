#include <KvBridge/Backend.h>

namespace kv {

void Backend::observe(const QByteArrayList &prefixes)
{
    if (!prefixes.isEmpty()) {
        Q_EMIT feedFailed(
            {ErrorCode::Unsupported, QStringLiteral("this backend cannot follow changes")});
    }
}

} // namespace kv
