#include "LiveMarket.h"

namespace market::gui {

using namespace std::chrono_literals;

namespace {

constexpr int traderCount = 8;
constexpr auto traderPause = 20ms;

} // namespace

LiveMarket::LiveMarket(const QUrl &url, const QByteArray &prefix, QObject *parent)
    : QObject(parent),
      m_store(url),
      m_market(m_store, prefix),
      m_observer(m_store, prefix),
      m_simulation(m_market, traderCount, QRandomGenerator::global()->generate())
{
    connect(&m_observer, &kv::Observer::reset, this, &LiveMarket::reset);
    connect(&m_observer, &kv::Observer::changed, this, &LiveMarket::sortChanges);
    connect(&m_observer, &kv::Observer::errorOccurred, this, [this](const kv::Error &error) {
        announce(error);
        Q_EMIT reset();
    });
}

void LiveMarket::sortChanges(const QByteArrayList &keys)
{
    const Schema &schema = m_market.schema();
    for (const QByteArray &key : keys) {
        if (key == schema.listings())
            Q_EMIT listingsChanged();
        for (const QByteArray &start : {schema.user({}), schema.inventory({})}) {
            if (key.startsWith(start))
                Q_EMIT userChanged(key.mid(start.size()));
        }
    }
}

kv::Pending<void> LiveMarket::setTrading(bool trading)
{
    const int thisSwitch = ++m_switches;
    m_simulation.stop();
    if (trading && !m_hasTraders) {
        const kv::Result<void> ready = co_await m_simulation.setUp();
        if (!ready.ok())
            co_return ready;
        m_hasTraders = true;
    }
    if (trading && thisSwitch == m_switches)
        m_simulation.run(traderPause);
    co_return {};
}

kv::Pending<void> LiveMarket::announce(kv::Pending<Verdict> trade, QString done)
{
    const kv::Result<Verdict> verdict = co_await trade;
    if (!verdict.ok())
        announce(verdict.error());
    else if (verdict.value().isDone())
        Q_EMIT said(done, false);
    else
        Q_EMIT said(verdict.value().reason, true);
    if (!m_observer.live())
        Q_EMIT reset();
    co_return {};
}

void LiveMarket::announce(const kv::Error &error)
{
    Q_EMIT said(error.code == kv::ErrorCode::OutcomeUnknown
                    ? tr("The store did not answer, so this may or may not have happened.")
                    : tr("The store says: %1").arg(error.message),
                true);
}

void LiveMarket::retire()
{
    disconnect();
    ++m_switches;
    m_simulation.stop();
    m_store.close().then(this, [this](const kv::Result<void> &) { deleteLater(); });
}

} // namespace market::gui
