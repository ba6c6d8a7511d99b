#pragma once

#include "market/Simulation.h"

#include <KvBridge/Observer.h>

namespace market::gui {

/// A market at one URL, with signals for whatever anyone changes in it.
class LiveMarket : public QObject
{
    Q_OBJECT

public:
    LiveMarket(const QUrl &url, const QByteArray &prefix, QObject *parent);

    kv::Store &store() { return m_store; }
    Market &market() { return m_market; }
    Simulation &simulation() { return m_simulation; }

    /// Starts or stops the simulated traders.
    kv::Pending<void> setTrading(bool trading);
    /// Says how `trade` ended: `done`, the market's refusal, or the error.
    kv::Pending<void> announce(kv::Pending<Verdict> trade, QString done);
    void announce(const kv::Error &error);
    /// Deletes this once its writes have finished, so that the Store's destructor need not block.
    void retire();

Q_SIGNALS:
    /// Anything may have changed.
    void reset();
    void listingsChanged();
    void userChanged(const QByteArray &id);
    void said(const QString &text, bool isTrouble);

private:
    void sortChanges(const QByteArrayList &keys);

    kv::Store m_store;
    Market m_market;
    kv::Observer m_observer;
    Simulation m_simulation;
    bool m_hasTraders = false;
    int m_switches = 0;
};

} // namespace market::gui
