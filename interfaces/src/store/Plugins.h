#pragma once

#include <KvBridge/Backend.h>

namespace kv::detail {

/// The factory of the first plugin that lists `scheme`. Only that plugin is loaded, and for good.
Result<const BackendFactory *> findFactory(const QString &scheme, const QStringList &extraFolders);

} // namespace kv::detail
