#pragma once

#include "Market.h"

#include <QtCore/QRandomGenerator>

namespace market {

/// Traders who list, buy and cancel at random. Each Simulation brings its own traders, who deal
/// only with each other, so several can run on one market and each audits its own.
class Simulation : public QObject
{
    Q_OBJECT

public:
    struct Tally
    {
        qint64 purchases = 0;
        qint64 otherTrades = 0;
        qint64 refusals = 0;
        qint64 failures = 0;
        QString lastFailure;
    };

    Simulation(Market &market, int traders, quint32 seed);

    /// Adds the traders, with money and items. It can be repeated after a failure.
    kv::Pending<void> setUp();
    /// Trades until stop(), each trader resting for `pause` between trades.
    kv::Pending<void> run(std::chrono::milliseconds pause = {});
    void stop() { ++m_run; }
    [[nodiscard]] const Tally &tally() const { return m_tally; }

    /// Once run() has ended: each way in which money or items differ from the start.
    kv::Pending<QStringList> audit();
    /// Removes the traders and their listings.
    kv::Pending<void> cleanUp();

private:
    [[nodiscard]] QByteArrayList startingItems(qsizetype trader) const;
    kv::Pending<void> trade(QByteArray trader, int run, std::chrono::milliseconds pause);
    kv::Pending<Verdict> listSomething(QByteArray trader);
    kv::Pending<Verdict> takeUpOffer(QByteArray trader);
    kv::Pending<QList<Listing>> ownListings();

    Market &m_market;
    QRandomGenerator m_random;
    QByteArrayList m_traders;
    QList<Listing> m_offers; ///< What the traders believe to be listed.
    int m_run = 0;
    Tally m_tally;
};

} // namespace market
