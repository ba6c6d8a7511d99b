#include "Hold.h"

namespace kv::redis {

void Hold::refused(const Request &request)
{
    Entry entry = request.entry;
    entry.isRetried = true;
    m_refused.push(entry, request.bytes);
}

void Hold::ran(const Request &request)
{
    if (m_refused.isEmpty())
        return;
    for (const QByteArrayView key : request.keys()) {
        LastUse &use = m_uses[key.toByteArray()];
        use.any = m_refused.count();
        if (request.entry.writes)
            use.write = m_refused.count();
    }
}

std::vector<Completion> Hold::regroup()
{
    std::vector<Completion> overtaken;
    if (m_uses.isEmpty()) {
        m_waiting.prepend(m_refused);
        return overtaken;
    }
    RequestQueue inOrder;
    for (std::size_t position = 0; !m_refused.isEmpty(); ++position) {
        const Request request = m_refused.pop();
        const auto wasUsedLater = [&](QByteArrayView key) {
            const LastUse use = m_uses.value(key.toByteArray());
            return (request.entry.writes ? use.any : use.write) > position;
        };
        if (!request.entry.isInternal && std::ranges::any_of(request.keys(), wasUsedLater))
            overtaken.push_back(request.entry.completion());
        else
            inOrder.push(request.entry, request.bytes);
    }
    m_uses.clear();
    m_waiting.prepend(inOrder);
    return overtaken;
}

} // namespace kv::redis
