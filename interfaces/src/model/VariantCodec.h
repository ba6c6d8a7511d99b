#pragma once

#include <QtCore/QVariant>

#include <optional>

namespace kv::detail {

/// Text, bytes, a number, a flag or a time, as the Codec of its own type stores it.
std::optional<QByteArray> plainBytesOf(const QVariant &value);

/// Whether the QVariant that `plain` decodes to converts back to `value`.
bool readsBackLike(const QByteArray &plain, const QVariant &value);

} // namespace kv::detail
