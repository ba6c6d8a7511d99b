#include "Quota.h"

namespace kv::detail {

Pending<Quota::Share> Quota::take(qint64 amount)
{
    Promise<Share> promise(false);
    Pending<Share> share = promise.pending();
    if (m_waiting.empty() && fits(amount))
        promise.resolveNow(grant(amount));
    else
        m_waiting.emplace_back(amount, std::move(promise));
    return share;
}

Quota::Share Quota::grant(qint64 amount)
{
    m_taken += amount;
    return {this, {shared_from_this(), amount}};
}

void Quota::giveBack(qint64 amount)
{
    m_taken -= amount;
    while (!m_waiting.empty() && fits(m_waiting.front().first)) {
        auto next = std::move(m_waiting.front());
        m_waiting.pop_front();
        next.second.resolve(grant(next.first));
    }
}

} // namespace kv::detail
