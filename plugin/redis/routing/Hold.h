#pragma once

#include "protocol/RequestQueue.h"

#include <QtCore/QHash>

namespace kv::redis {

/// The requests of one slot that cannot go straight to a connection, kept in the order made.
///
/// A refusal does not stop the commands behind it. So once one is refused, nothing more of the slot
/// is sent until all that is in flight has come back, and then the refused go first.
class Hold
{
public:
    [[nodiscard]] std::size_t count() const { return m_refused.count() + m_waiting.count(); }

    /// Takes the requests that have not been sent.
    RequestQueue &waiting() { return m_waiting; }
    /// A request that came back without having run. They come in the order sent.
    void refused(const Request &request);
    /// A request that ran, or may have.
    void ran(const Request &request);

    /// Once nothing is in flight: puts the refused ahead of the waiting. Gives those that a later
    /// command on their key has overtaken, which can no longer take effect in order.
    std::vector<Completion> regroup();

private:
    /// How many had been refused when a key was last used.
    struct LastUse
    {
        std::size_t any = 0;
        std::size_t write = 0;
    };

    RequestQueue m_refused;
    RequestQueue m_waiting;
    QHash<QByteArray, LastUse> m_uses;
};

} // namespace kv::redis
