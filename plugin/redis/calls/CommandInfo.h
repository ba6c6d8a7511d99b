#pragma once

#include "protocol/Argv.h"

#include <KvBridge/Result.h>

namespace kv::redis {

/// What a server says of one command in COMMAND INFO. Made from null, it guesses: the command
/// writes, and its key comes first.
class CommandInfo
{
public:
    /// `entry` describes argv's first word, and any subcommands.
    CommandInfo(const Reply &entry, Arguments argv);

    /// The positions of its keys in argv, rising.
    [[nodiscard]] const std::vector<std::size_t> &keys() const { return m_keys; }
    [[nodiscard]] bool takesKeys() const { return m_takesKeys; }
    [[nodiscard]] bool isReadOnly() const { return m_isReadOnly; }
    [[nodiscard]] bool blocks() const { return m_blocks; }

private:
    void addKeys(const Reply &specification, Arguments argv);
    void addRange(qint64 first, qint64 last, qint64 step, Arguments argv);

    std::vector<std::size_t> m_keys;
    bool m_takesKeys = false;
    bool m_isReadOnly = false;
    bool m_blocks = false;
};

} // namespace kv::redis
