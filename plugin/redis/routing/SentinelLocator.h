#pragma once

#include "Locator.h"

namespace kv::redis {

/// Asks one sentinel at a time for the primary, and listens to it for a failover.
class SentinelLocator final : public Locator
{
    Q_OBJECT

public:
    using Locator::Locator;

    void primaryIsReadOnly() override { m_distrustsSentinel = true; }
    void close() override;

private:
    void look() override;
    Status vet(Node &node, const Greeting &greeting) override;

    Pending<void> consult();
    Pending<void> listen(Address sentinel);
    Pending<void> askForPrimary(Connection *sentinel);
    void moveOn(const Status &reason);

    ConnectionPointer m_sentinel;
    ConnectionPointer m_subscription;
    bool m_isConsulting = false;
    bool m_isOutdated = false;
    bool m_distrustsSentinel = false;
    bool m_mayHurry = true;
    qsizetype m_hurries = 0;
    qsizetype m_turn = 0;
    qsizetype m_refusalsInARow = 0;
};

} // namespace kv::redis
